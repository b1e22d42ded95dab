apiVersion: apps/v1
kind: Deployment
metadata:
  name: tarn-worker
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: tarn-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: tarn-worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 7470
        fsGroup: 7470
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: tarn
          command: [tarn, worker]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          envFrom:
            - configMapRef: { name: tarn }
            - secretRef: { name: tarn-storage, optional: true }
          env:
            - { name: TARN_URL, value: "https://tarn:7470" }
            - { name: TARN_CA_FILE, value: /etc/tarn/tls/ca.crt }
            - { name: TARN_LOG_FORMAT, value: json }
            - { name: TARN_THREADS, value: "2" }
            - { name: TARN_MEMORY, value: 1GiB }
            - name: TARN_TOKEN
              valueFrom:
                secretKeyRef: { name: tarn, key: worker-token }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: spill, mountPath: /tmp }
            - { name: authority, mountPath: /etc/tarn/tls }
      volumes:
        - { name: spill, emptyDir: {} }
        - name: authority
          secret:
            secretName: tarn-tls
            items: [{ key: ca.crt, path: ca.crt }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tarn-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tarn-worker }
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
