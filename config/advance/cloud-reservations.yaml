# A pool that fills reservations before it buys on demand, and a workload that runs only in one of them.
#   tenon plan -f config/advance/cloud-reservations.yaml --catalog tests/cloud-reservations/catalog.json
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata:
  name: default
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: reserved-first
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [reserved, on-demand]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  replicas: 2
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      nodeSelector: {karpenter.k8s.aws/capacity-reservation-id: cr-ledger}
      containers:
        - name: ledger
          image: example.com/ledger
          resources:
            requests: {cpu: 7, memory: 8Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 9
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.com/web
          resources:
            requests: {cpu: 1750m, memory: 2Gi}
