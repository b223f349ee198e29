# The ledger needs a Hyperdisk boot disk, which rules out the cheaper families. The others ask for GKE's own labels.
apiVersion: karpenter.k8s.gcp/v1alpha1
kind: GCENodeClass
metadata: {name: hyperdisk}
spec:
  imageSelectorTerms: [{alias: Ubuntu@latest}]
  disks: [{boot: true, sizeGiB: 200, category: hyperdisk-balanced}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: hyperdisk}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.gcp, kind: GCENodeClass, name: hyperdisk}
      requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
      taints: [{key: ledger, effect: NoSchedule}]
---
apiVersion: v1
kind: Pod
metadata: {name: ledger}
spec:
  nodeSelector: {cloud.google.com/gke-os-distribution: ubuntu, cloud.google.com/gke-provisioning: standard}
  tolerations: [{key: ledger, operator: Exists}]
  containers: [{name: main, resources: {requests: {cpu: 1, ephemeral-storage: 80Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: crawler}
spec:
  nodeSelector: {cloud.google.com/gke-spot: "true"}
  containers: [{name: main, resources: {requests: {cpu: 1, memory: 2Gi}}}]
