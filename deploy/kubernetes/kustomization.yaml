# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: memlens
resources:
  - namespace.yaml
  - daemonset.yaml
# Where the nodes' kernel.perf_event_paranoid is 3 or more, as on Debian and Ubuntu:
# components:
#   - sys-admin
images:
  - name: memlens
    newName: localhost/memlens # the registry that you pushed the image to
    newTag: 0.1.0
configMapGenerator:
  - name: memlens
    literals:
      - MEMLENS_FORMAT=json
      - MEMLENS_SORT=pod,container,comm,dso,sym
      - MEMLENS_INTERVAL=60s
      - MEMLENS_FREQ=37
      - MEMLENS_TOP=100
      - MEMLENS_LISTEN=:9477
      - MEMLENS_MIN_SAMPLES=25
