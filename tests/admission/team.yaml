# web gets its replicas from the autoscaler and, since its own are misspelt, its requests from the LimitRange.
# report asks for more than the LimitRange's default limit.
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits:
    - {type: Container, default: {cpu: 2, memory: 2Gi}, defaultRequest: {cpu: 900m}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 4
  maxReplicas: 20
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      priorityClassName: serving
      containers:
        - name: web
          resource: {requests: {cpu: 100m}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    spec:
      runtimeClassName: sandbox
      containers:
        - {name: report, resources: {requests: {cpu: 4}}}
