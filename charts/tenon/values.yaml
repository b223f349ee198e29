# docs/install.md describes every key, and the ones that are read from the values of Karpenter's charts.

# aws, gce or kwok. If it is empty, a projectID means gce, and a clusterName alone means aws.
provider: ""
# Tenon's configuration file: placement, disruption, nodes, limits and mutators.
config: {}
# A read-only release beside a running Karpenter.
shadow: false

# Each becomes a variable of `tenon run`. Those that are left out keep Tenon's defaults.
#   every cloud: clusterName, vmMemoryOverheadPercent
#   aws:         clusterEndpoint, clusterCABundle, interruptionQueue, isolatedVPC, reservedENIs, disableDryRun
#   gce:         projectID, clusterLocation, nodeLocation, gceJoining, defaultNodePoolTemplateName,
#                defaultNodepoolServiceAccount
#   any:         batchIdleDuration, batchMaxDuration, preferencePolicy, minValuesPolicy,
#                disableClusterStateObservability, featureGates: {capacityBuffer, nodeOverlay, nodeRepair,
#                reservedCapacity, spotToSpotConsolidation, staticCapacity}
settings: {}
logLevel: info

crds:
  # auto: install those that are missing, upgrade this release's own, and leave the rest to whoever installed them.
  # always: take those over too. never: touch none. No mode deletes one.
  manage: auto

image:
  # A placeholder. A released chart names the released image here.
  repository: registry.example/tenon
  # The chart's appVersion, if it is empty.
  tag: ""
  digest: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Names follow Karpenter's chart, so that its release can be upgraded to this one.
nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
additionalAnnotations: {}

serviceAccount:
  create: true
  name: ""
  annotations: {}
additionalClusterRoleRules: []
# A Google service account's key, in place of Workload Identity: enabled, secretName, secretKey.
credentials: {}

replicas: 2
revisionHistoryLimit: 10
strategy:
  rollingUpdate:
    # With one replica a host and no spare host, an old pod must go before a new one fits.
    maxUnavailable: 1
# name, and maxUnavailable (1 by default) or minAvailable.
podDisruptionBudget: {}

podLabels: {}
podAnnotations: {}
podSecurityContext:
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: system-cluster-critical
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
extraVolumes: []

nodeSelector:
  kubernetes.io/os: linux
# A rule with no labelSelector gets this release's. The pods keep off NodePools' nodes whatever is written here.
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: DoNotSchedule
    nodeTaintsPolicy: Honor
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists

controller:
  containerName: controller
  # If it is empty, the container requests 250m of CPU and 512Mi of memory.
  resources: {}
  env: []
  envFrom: []
  securityContext: {}
  extraVolumeMounts: []
  sidecarContainer: []
  sidecarVolumeMounts: []
  metrics:
    port: 8080
  healthProbe:
    port: 8081

service:
  annotations: {}
serviceMonitor:
  enabled: false
  additionalLabels: {}
  relabelings: []
  metricRelabelings: []
  endpointConfig: {}

# Grafana dashboards, as ConfigMaps.
dashboards:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
# A PrometheusRule.
alerts:
  enabled: false
  namespace: ""
  labels: {}
  # Names of alerts to leave out.
  disabled: []
