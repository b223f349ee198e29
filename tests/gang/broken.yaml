apiVersion: v1
kind: Pod
metadata:
  name: broken
  labels: {applicationId: broken}
  annotations:
    yunikorn.apache.org/task-groups: '[{"name": "all", "minMember": 50000, "minResource": {"cpu": 1}}]'
spec:
  containers:
    - name: main
      resources:
        requests: {cpu: 500m}
