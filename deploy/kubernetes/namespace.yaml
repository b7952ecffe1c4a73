# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
apiVersion: v1
kind: Namespace
metadata:
  name: memlens
  labels:
    # The lower levels forbid hostPID and CAP_BPF.
    pod-security.kubernetes.io/enforce: privileged
