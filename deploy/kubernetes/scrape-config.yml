# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For the configuration of a Prometheus that runs in the cluster.
scrape_configs:
  - job_name: memlens
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [memlens]
        selectors:
          - role: pod
            label: app.kubernetes.io/name=memlens
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
