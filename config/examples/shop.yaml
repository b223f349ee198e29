# A small shop, for the pools in pools.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
# Spread evenly over three zones.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 12
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 3
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
      containers:
        - name: web
          image: example.com/shop/web
          resources: {requests: {cpu: 500m, memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: api
          image: example.com/shop/api
          resources: {requests: {cpu: 1, memory: 3Gi}}
---
# At most one on a node.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, namespace: shop}
spec:
  replicas: 3
  serviceName: cache
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: cache}}
      containers:
        - name: cache
          image: example.com/shop/cache
          resources: {requests: {cpu: 1, memory: 12Gi}}
---
# On spot nodes.
apiVersion: batch/v1
kind: Job
metadata: {name: reports, namespace: shop}
spec:
  parallelism: 8
  template:
    spec:
      restartPolicy: OnFailure
      nodeSelector: {example.com/tier: batch}
      tolerations:
        - {key: example.com/tier, value: batch, effect: NoSchedule}
      containers:
        - name: reports
          image: example.com/shop/reports
          resources: {requests: {cpu: 1800m, memory: 3Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recommender, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: recommender}}
  template:
    metadata: {labels: {app: recommender}}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      containers:
        - name: recommender
          image: example.com/shop/recommender
          resources:
            requests: {cpu: 3, memory: 10Gi}
            limits: {nvidia.com/gpu: 1}
---
# Takes some room on every node.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: shop}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      tolerations:
        - {operator: Exists}
      containers:
        - name: logs
          image: example.com/logs
          resources: {requests: {cpu: 100m, memory: 200Mi}}
