# A YuniKorn gang of one driver and six workers. Only the driver exists at first, and it starts the workers.
#   tenon plan -f config/examples/pools.yaml -f config/advance/gang.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    metadata:
      labels:
        yunikorn.apache.org/app-id: train
        yunikorn.apache.org/queue: root.ml
      annotations:
        yunikorn.apache.org/task-group-name: driver
        yunikorn.apache.org/schedulingPolicyParameters: placeholderTimeoutInSeconds=600 gangSchedulingStyle=Hard
        yunikorn.apache.org/task-groups: |
          [{"name": "driver", "minMember": 1, "minResource": {"cpu": "1", "memory": "2Gi"}},
           {"name": "worker", "minMember": 6, "minResource": {"cpu": "3", "memory": "12Gi"},
            "nodeSelector": {"example.com/tier": "batch"},
            "tolerations": [{"key": "example.com/tier", "operator": "Exists"}]}]
    spec:
      schedulerName: yunikorn
      restartPolicy: Never
      containers:
        - name: driver
          image: example.com/train
          resources:
            requests: {cpu: "1", memory: 2Gi}
