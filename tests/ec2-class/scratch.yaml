# The pods fit only on local disks, and the class lets two of them share a node.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: scratch}
spec:
  instanceProfile: nodes
  amiSelectorTerms: [{alias: bottlerocket@latest}]
  subnetSelectorTerms: [{id: subnet-0a}]
  securityGroupSelectorTerms: [{name: nodes}]
  instanceStorePolicy: RAID0
  kubelet: {maxPods: 2}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: scratch}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: scratch}
      requirements: []
      taints: [{key: scratch, effect: NoSchedule}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sort}
spec:
  replicas: 4
  template:
    spec:
      tolerations: [{key: scratch, operator: Exists}]
      containers:
        - name: main
          resources: {requests: {cpu: 100m, ephemeral-storage: 95Gi}}
