# Replica 1 has a disk in zone c, and one is set aside for replica 2 in zone a. Replica 3 gets a new one, which the
# default class makes in zone b. The claim for backups is not here.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  ordinals: {start: 1}
  template:
    spec:
      containers:
        - {name: db, resources: {requests: {cpu: 1, memory: 2Gi}}}
      volumes:
        - {name: backups, persistentVolumeClaim: {claimName: backups}}
  volumeClaimTemplates:
    - metadata: {name: data}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies:
  - matchLabelExpressions: [{key: topology.ebs.csi.aws.com/zone, values: [us-east-1b]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-1}
spec: {volumeName: one}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one}
spec:
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: two}
spec:
  claimRef: {namespace: default, name: data-db-2}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]
