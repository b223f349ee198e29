# Three of the four replicas fit on a node that exists. The pool's class is absent, and the Service is of no account.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: [5]}
---
apiVersion: v1
kind: Node
metadata: {name: old}
status:
  allocatable: {cpu: 3, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  template:
    spec:
      containers:
        - {name: web, resources: {limits: {cpu: 1, memory: 1Gi}}}
