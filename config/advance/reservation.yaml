# Room for two training pods, held by Koordinator. The pods ride in it, so one node is bought for all three objects.
#   tenon plan -f config/examples/pools.yaml -f config/advance/reservation.yaml
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: training
  labels: {team: ml}
spec:
  ttl: 12h
  allocateOnce: false
  owners:
    - labelSelector: {matchLabels: {app: train}}
  taints:
    - {key: example.com/urgent, effect: NoSchedule}
  template:
    metadata: {namespace: ml}
    spec:
      schedulerName: koord-scheduler
      containers:
        - name: room
          resources: {requests: {cpu: 6, memory: 12Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: train, namespace: ml}
spec:
  replicas: 2
  selector: {matchLabels: {app: train}}
  template:
    metadata:
      labels: {app: train}
      annotations:
        scheduling.koordinator.sh/reservation-affinity: >-
          {"reservationSelector": {"team": "ml"}, "tolerations": [{"key": "example.com/urgent", "operator": "Exists"}]}
    spec:
      schedulerName: koord-scheduler
      containers:
        - name: train
          image: example.com/train
          resources: {requests: {cpu: 3, memory: 6Gi}}
