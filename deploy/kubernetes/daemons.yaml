apiVersion: apps/v1
kind: Deployment
metadata:
  name: tarnd
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: tarnd }
  template:
    metadata:
      labels: { app.kubernetes.io/name: tarnd }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 7470
        fsGroup: 7470
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: tarnd }
      containers:
        - name: tarnd
          image: tarn
          command: [tarnd]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          envFrom:
            - configMapRef: { name: tarn }
            - secretRef: { name: tarn-storage, optional: true }
          env:
            - { name: TARND_WORKERS, value: "0" }
            - { name: TARND_URL, value: "https://tarn:7470" }
            - { name: TARND_TLS_CERT, value: /etc/tarn/tls/tls.crt }
            - { name: TARND_TLS_KEY, value: /etc/tarn/tls/tls.key }
            - name: TARND_POSTGRES
              valueFrom:
                secretKeyRef: { name: tarn, key: postgres }
          ports:
            - { name: https, containerPort: 7470 }
          # Migrations run before the first answer.
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
          # The Service takes a moment to stop sending connections here.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 2Gi }
          # Every daemon has the same two tokens, so a pod's files need not outlive it.
          volumeMounts:
            - { name: data, mountPath: /var/lib/tarn }
            - { name: tokens, mountPath: /var/lib/tarn/token, subPath: token }
            - { name: tokens, mountPath: /var/lib/tarn/worker-token, subPath: worker-token }
            - { name: tls, mountPath: /etc/tarn/tls }
      volumes:
        - { name: data, emptyDir: {} }
        - name: tokens
          secret: { secretName: tarn, defaultMode: 0440 }
        - name: tls
          secret: { secretName: tarn-tls, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: tarn
spec:
  selector: { app.kubernetes.io/name: tarnd }
  ports:
    - { name: https, port: 7470, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tarnd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: tarnd }
