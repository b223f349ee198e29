# Three nodes that are kept for one team, and a workload of that team.
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata:
  name: default
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: payments
spec:
  replicas: 3
  limits: {nodes: 4}
  template:
    metadata:
      labels: {example.com/reserved-for: payments}
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      taints:
        - {key: example.com/reserved-for, value: payments, effect: NoSchedule}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge, m7i.xlarge]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  replicas: 4
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      nodeSelector: {example.com/reserved-for: payments}
      tolerations:
        - {key: example.com/reserved-for, value: payments, effect: NoSchedule}
      containers:
        - name: ledger
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 1500m, memory: 2Gi}
