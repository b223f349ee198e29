# On spot, spread over the zones.
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: default}
spec:
  replicas: 18
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      nodeSelector: {karpenter.sh/capacity-type: spot}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: storefront}
      containers:
        - name: main
          image: example.com/storefront
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
# On demand, and never two on a node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: default}
spec:
  replicas: 2
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      nodeSelector: {karpenter.sh/capacity-type: on-demand}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: checkout}
      containers:
        - name: main
          image: example.com/checkout
          resources:
            requests: {cpu: "1", memory: 2Gi}
---
# On the tainted pool.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: default}
spec:
  replicas: 4
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      nodeSelector: {example.com/role: batch}
      tolerations:
        - {key: dedicated, value: batch, effect: NoSchedule}
      containers:
        - name: main
          image: example.com/reports
          resources:
            requests: {cpu: 1500m, memory: 10Gi}
---
# Takes room on every node, and keeps none alive.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-agent, namespace: default}
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      tolerations:
        - {key: dedicated, operator: Exists}
      containers:
        - name: main
          image: example.com/log-agent
          resources:
            requests: {cpu: 100m, memory: 128Mi}
