apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: default}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: p}
spec:
  replicas: 1
  disruption:
    consolidateAfter: 0s
    budgets:
    - {nodes: 100%}
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values: [on-demand]
      - key: node.kubernetes.io/instance-type
        operator: In
        values: [m6i.xlarge]
---
apiVersion: v1
kind: Node
metadata:
  name: n0
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n0, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: on-demand, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64}
spec: {providerID: 'kwok://n0'}
status:
  allocatable: {cpu: 3900m, memory: 14Gi, pods: '58'}
  capacity: {cpu: 3900m, memory: 14Gi, pods: '58'}
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Ready, message: ''}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: n0
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n0, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: on-demand, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64}
  creationTimestamp: '2026-12-30T00:00:00Z'
spec:
  nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
  requirements: []
status:
  providerID: kwok://n0
  nodeName: n0
  conditions:
  - {type: Launched, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Launched, message: ''}
  - {type: Registered, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Registered, message: ''}
  - {type: Initialized, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Initialized, message: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n1, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: on-demand, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64}
spec: {providerID: 'kwok://n1'}
status:
  allocatable: {cpu: 3900m, memory: 14Gi, pods: '58'}
  capacity: {cpu: 3900m, memory: 14Gi, pods: '58'}
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Ready, message: ''}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: n1
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n1, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: on-demand, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64}
  creationTimestamp: '2026-12-30T00:00:00Z'
spec:
  nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
  requirements: []
status:
  providerID: kwok://n1
  nodeName: n1
  conditions:
  - {type: Launched, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Launched, message: ''}
  - {type: Registered, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Registered, message: ''}
  - {type: Initialized, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Initialized, message: ''}
---
apiVersion: v1
kind: Pod
metadata:
  name: tg-a
  namespace: default
  annotations: {internal.yunikorn.apache.org/placeholder: 'true', yunikorn.apache.org/task-group-name: g}
spec:
  nodeName: n0
  schedulerName: yunikorn
  containers:
  - name: c
    image: x
    resources:
      requests: {cpu: '1'}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: w1
  namespace: default
  annotations: {}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: u, controller: true}
spec:
  nodeName: n1
  schedulerName: default-scheduler
  containers:
  - name: c
    image: x
    resources:
      requests: {cpu: '1'}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: w2
  namespace: default
  annotations: {}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: u, controller: true}
spec:
  nodeName: n1
  schedulerName: default-scheduler
  containers:
  - name: c
    image: x
    resources:
      requests: {cpu: '1'}
status: {phase: Running}
