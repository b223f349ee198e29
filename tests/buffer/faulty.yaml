apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: orphan}
spec: {scalableRef: {kind: StatefulSet, name: web}, replicas: 1}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: vast}
spec: {podTemplateRef: {name: runner}, replicas: 2000000000, percentage: 10}
