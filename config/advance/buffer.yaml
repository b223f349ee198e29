# Spare room of two shapes. Try it with `tenon plan -f config/examples/pools.yaml -f config/advance/buffer.yaml`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: nginx
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
# Room for web to grow by half, and by at least two pods.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: web}
spec:
  scalableRef: {apiGroup: apps, kind: Deployment, name: web}
  percentage: 50
  replicas: 2
---
apiVersion: v1
kind: PodTemplate
metadata: {name: runner}
template:
  spec:
    containers:
      - name: runner
        image: busybox
        resources:
          requests: {cpu: 2, memory: 4Gi}
---
# Room for as many CI runners as fit in five CPUs.
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: runners}
spec:
  podTemplateRef: {name: runner}
  limits: {cpu: 5}
