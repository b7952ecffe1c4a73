# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# docs/deployment.md explains each privilege.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: memlens
  labels:
    app.kubernetes.io/name: memlens
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: memlens
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: memlens
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named memlens would set MEMLENS_* variables
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
      containers:
        - name: memlens
          image: memlens
          args: [run]
          env:
            - name: MEMLENS_HOST
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          envFrom:
            - configMapRef:
                name: memlens
          ports:
            - name: metrics
              containerPort: 9477
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            # Kubernetes has no ambient capabilities: any other user would lose those below.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE]
            seccompProfile:
              type: RuntimeDefault
            # The default profile hides the mappings of processes outside containers.
            appArmorProfile:
              type: Unconfined
