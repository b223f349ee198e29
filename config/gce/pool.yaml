# A GCENodeClass for GKE, and a pool that uses it.
apiVersion: karpenter.k8s.gcp/v1alpha1
kind: GCENodeClass
metadata:
  name: default
spec:
  # With latest, new nodes get each new GKE image. To choose when, write a release in its place.
  imageSelectorTerms:
    - {family: ContainerOptimizedOS, version: latest}
  # With no category, each machine type gets a disk that it can boot from.
  disks:
    - {boot: true, sizeGiB: 60}
  kubeletConfiguration:
    maxPods: 64
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.gcp, kind: GCENodeClass, name: default}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
        - {key: karpenter.k8s.gcp/instance-family, operator: In, values: [e2, n2, n2d, n4]}
  limits:
    cpu: 1000
