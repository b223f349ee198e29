apiVersion: v1
kind: Pod
metadata:
  name: stray
  namespace: ml
  labels: {app: train}
  annotations: {scheduling.koordinator.sh/reservation-affinity: "{}"}
spec:
  containers: [{name: main, resources: {requests: {cpu: 1}}}]
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: serving}
spec:
  owners: [{controller: {kind: StatefulSet, name: serve}}]
  template: {spec: {containers: [{name: room, resources: {requests: {cpu: 2}}}]}}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: broken}
spec:
  owners: [{}]
  template: {spec: {containers: [{name: room, resources: {requests: {cpu: plenty}}}]}}
