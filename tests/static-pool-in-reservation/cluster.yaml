apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: default}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: p}
spec:
  replicas: 3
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
        values: [reserved, on-demand]
      - key: node.kubernetes.io/instance-type
        operator: In
        values: [m5.2xlarge]
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n1, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: reserved, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64, karpenter.k8s.aws/capacity-reservation-id: cr-shared}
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
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n1, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: reserved, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64, karpenter.k8s.aws/capacity-reservation-id: cr-shared}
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
kind: Node
metadata:
  name: n2
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n2, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: reserved, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64, karpenter.k8s.aws/capacity-reservation-id: cr-shared}
spec: {providerID: 'kwok://n2'}
status:
  allocatable: {cpu: 3900m, memory: 14Gi, pods: '58'}
  capacity: {cpu: 3900m, memory: 14Gi, pods: '58'}
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Ready, message: ''}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: n2
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n2, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: reserved, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64, karpenter.k8s.aws/capacity-reservation-id: cr-shared}
  creationTimestamp: '2026-12-30T00:00:00Z'
spec:
  nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
  requirements: []
status:
  providerID: kwok://n2
  nodeName: n2
  conditions:
  - {type: Launched, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Launched, message: ''}
  - {type: Registered, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Registered, message: ''}
  - {type: Initialized, status: 'True', lastTransitionTime: '2026-12-30T00:00:00Z', reason: Initialized, message: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: n0
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n0, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: reserved, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64, karpenter.k8s.aws/capacity-reservation-id: cr-ledger}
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
  labels: {karpenter.sh/nodepool: p, kubernetes.io/hostname: n0, node.kubernetes.io/instance-type: m5.2xlarge, topology.kubernetes.io/zone: us-east-1a,
    karpenter.sh/capacity-type: reserved, karpenter.sh/registered: 'true', karpenter.sh/initialized: 'true', kubernetes.io/os: linux,
    kubernetes.io/arch: amd64, karpenter.k8s.aws/capacity-reservation-id: cr-ledger}
  creationTimestamp: '2026-12-30T00:00:00Z'
  deletionTimestamp: '2027-01-04T00:00:00Z'
  finalizers: [karpenter.sh/termination]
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
