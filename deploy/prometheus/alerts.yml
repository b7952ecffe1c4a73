# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Alert rules for a scrape job named memlens, with the default --labels.
groups:
  - name: memlens-agent
    rules:
      - alert: MemlensDown
        expr: up{job="memlens"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Run memlens doctor there."
      - alert: MemlensStalled
        expr: increase(memlens_intervals_total[15m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} finishes no interval. Restart memlens there."
      - alert: MemlensLosingSamples
        expr: >
          sum without (cause) (rate(memlens_lost_samples_total[10m]))
          > 0.01 * rate(memlens_samples_total[10m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses over 1% of its samples. Lower --freq."
      - alert: MemlensDroppingDumps
        expr: increase(memlens_dumps_dropped_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its log. Check the disk or the pipe."
      - alert: MemlensDumpsWaiting
        expr: memlens_dumps_waiting > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} waits for its log. Check the disk or the log's reader."
      - alert: MemlensCpusMissing
        expr: memlens_cpus_missing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has CPUs that are not sampled. Run memlens doctor there."
      - alert: MemlensCpuHigh
        expr: rate(process_cpu_seconds_total[10m]) / memlens_cpus_sampled > 0.01
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "memlens takes over 1% of {{ $labels.instance }}. Check --max-cpu and --period."
      - alert: MemlensSeriesCapped
        expr: >
          sum by (job, instance, event, pmu) (rate(memlens_workload_cost_total{comm="[rest]"}[10m]))
          / sum by (job, instance, event, pmu) (rate(memlens_workload_cost_total[10m])) > 0.2
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has over 20% of its cost in [rest]. Raise --max-series."

  # These need --source pmu. They compare with the whole host, so that a tiny workload stays quiet.
  - name: memlens-workloads
    rules:
      - alert: MemlensRemoteMemory
        expr: >
          sum by (job, instance, event, pmu, pod, comm)
            (rate(memlens_cost_total{group="memory", bucket="remote_ram"}[10m]))
          / ignoring (pod, comm) group_left
          sum by (job, instance, event, pmu) (rate(memlens_workload_cost_total[10m])) > 0.2
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.comm }} waits on remote RAM for over 20% of its host's cost."
      - alert: MemlensCacheLineContention
        expr: >
          sum by (job, instance, event, pmu, pod, comm)
            (rate(memlens_cost_total{group="snoop", bucket="hitm"}[10m]))
          / ignoring (pod, comm) group_left
          sum by (job, instance, event, pmu) (rate(memlens_workload_cost_total[10m])) > 0.1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.comm }} waits on contended lines for over 10% of its host's cost."
