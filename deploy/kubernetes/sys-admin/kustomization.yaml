# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For nodes whose kernel or seccomp profile refuses perf events to CAP_PERFMON.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: DaemonSet
      name: memlens
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/securityContext/capabilities/add/-
        value: SYS_ADMIN
      # Kubernetes does not allow this to be false beside CAP_SYS_ADMIN.
      - op: remove
        path: /spec/template/spec/containers/0/securityContext/allowPrivilegeEscalation
