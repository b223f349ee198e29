# A static pool with a node too many, and one that has drifted.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: team}
spec:
  replicas: 1
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m7i.xlarge]}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: team-busy
  labels:
    karpenter.sh/nodepool: team
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: m6i.xlarge
    topology.kubernetes.io/zone: us-east-1a
spec:
  expireAfter: Never
  nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
  requirements: []
status:
  providerID: kwok://busy
  conditions:
    - {type: Launched, status: "True", reason: Launched, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Registered, status: "True", reason: Registered, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Initialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Drifted, status: "True", reason: Drifted, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: busy
  labels:
    karpenter.sh/nodepool: team
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: m6i.xlarge
    topology.kubernetes.io/zone: us-east-1a
spec: {providerID: "kwok://busy"}
status:
  allocatable: {cpu: 4, memory: 15Gi, pods: 58}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: team-idle
  labels:
    karpenter.sh/nodepool: team
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: m7i.xlarge
    topology.kubernetes.io/zone: us-east-1a
spec:
  expireAfter: Never
  nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
  requirements: []
status:
  providerID: kwok://idle
  conditions:
    - {type: Launched, status: "True", reason: Launched, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Registered, status: "True", reason: Registered, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Initialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: idle
  labels:
    karpenter.sh/nodepool: team
    karpenter.sh/capacity-type: on-demand
    node.kubernetes.io/instance-type: m7i.xlarge
    topology.kubernetes.io/zone: us-east-1a
spec: {providerID: "kwok://idle"}
status:
  allocatable: {cpu: 4, memory: 15Gi, pods: 58}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
spec:
  nodeName: busy
  containers:
    - {name: web, resources: {requests: {cpu: 1}}}
status: {phase: Running}
