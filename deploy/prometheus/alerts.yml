# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Alert rules for a scrape job named memlens, with the default --labels.
groups:
  - name: memlens-workloads
    rules:
      # Shares are by cgroup, whatever its threads are called. They need a sample a second,
      # which is 2.7% of a core at 37 Hz. A share is 0 only if some access was probed.
      - record: memlens:samples:rate10m
        expr: sum without (comm) (rate(memlens_workload_samples_total[10m]))
      - record: memlens:level_cost:rate10m
        expr: sum without (comm, group) (rate(memlens_cost_total{group="level"}[10m]))
      - record: memlens:ram_share:rate10m
        expr: >
          (
            sum without (bucket) (memlens:level_cost:rate10m{bucket="ram"})
            or 0 * sum without (bucket) (memlens:level_cost:rate10m{bucket=~"cache|peer"} > 0)
          )
          / (sum without (bucket) (memlens:level_cost:rate10m{bucket!="other"}) > 0)
          and memlens:samples:rate10m > 1
      - alert: MemlensRamShareRose
        expr: memlens:ram_share:rate10m - memlens:ram_share:rate10m offset 60m > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} waits for RAM far more than an hour ago."
          description: "Its working set may have grown. Compare the two hours with memlens diff."
      - alert: MemlensCacheLineContention
        expr: >
          sum without (bucket) (memlens:level_cost:rate10m{bucket="peer"})
          / sum without (bucket) (memlens:level_cost:rate10m) > 0.1
          and memlens:samples:rate10m > 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} waits on contended lines for over 10% of its cost."
          description: "Find the variables with memlens run --contention."
      - alert: MemlensMemoryStall
        expr: rate(memlens_cgroup_memory_stall_seconds_total[10m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} stalls for memory over 10% of the time."
          description: "Raise its memory limit, or give the machine less to do."
      - alert: MemlensFewHugePages
        expr: >
          memlens_cgroup_anon_huge_bytes{cgroup!="/"} / (memlens_cgroup_anon_bytes > 2^30) < 0.1
          and on (job, instance, cgroup) memlens:ram_share:rate10m > 0.5
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} mostly waits for RAM, with over 1 GiB in small pages."
          description: "Transparent huge pages may shorten the wait."
      # This needs --source pmu. It compares with the whole host, so that a tiny workload stays quiet.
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
      # Some losses happen before the filters, and are a share of all that BPF saw, not of what it kept.
      - alert: MemlensLosingSamples
        expr: >
          sum without (cause) (rate(memlens_lost_samples_total{cause!~"map|memory"}[10m]))
          > 0.01 * (
            sum without (kind) (rate(memlens_quality_total{kind="seen"}[10m]))
            > rate(memlens_samples_total[10m]) or rate(memlens_samples_total[10m])
          )
          or
          sum without (cause) (rate(memlens_lost_samples_total{cause=~"map|memory"}[10m]))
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
