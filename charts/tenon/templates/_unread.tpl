{{/* The keys that the templates read, under each path. */}}
{{- define "tenon.keys" -}}
{{- $settings := include "tenon.variableOfSetting" . | fromYaml | keys | join " " -}}
"": >-
  additionalAnnotations additionalClusterRoleRules additionalLabels affinity alerts catalog config controller crds
  credentials dashboards dnsConfig dnsPolicy extraVolumes fullnameOverride global hostNetwork image imagePullPolicy
  imagePullSecrets initContainers logLevel nameOverride nodeSelector podAnnotations podDisruptionBudget podLabels
  podSecurityContext priorityClassName provider replicas revisionHistoryLimit schedulerName securityContext service
  serviceAccount serviceMonitor settings shadow strategy terminationGracePeriodSeconds tolerations
  topologySpreadConstraints
controller: >-
  affinity containerName env envFrom extraVolumeMounts featureGates healthProbe image metrics priorityClassName
  replicaCount resources revisionHistoryLimit securityContext settings sidecarContainer sidecarVolumeMounts strategy
  terminationGracePeriodSeconds tolerations
controller.featureGates: {{ include "tenon.gates" . }}
controller.healthProbe: port
controller.image: pullPolicy{{ if include "tenon.controllerImageIsOurs" . }} repository tag digest{{ end }}
controller.metrics: port
controller.settings: {{ $settings }} featureGates
controller.settings.featureGates: {{ include "tenon.gates" . }}
alerts: enabled namespace labels disabled
credentials: enabled secretName secretKey
dashboards: enabled namespace labels annotations
image: repository tag digest pullPolicy
podDisruptionBudget: name maxUnavailable minAvailable
service: annotations
serviceAccount: create name annotations
serviceMonitor: enabled additionalLabels relabelings metricRelabelings endpointConfig sampleLimit interval scrapeTimeout
settings: {{ $settings }} featureGates
settings.featureGates: {{ include "tenon.gates" . }}
{{- end -}}

{{/* The keys that are set and that nothing reads, one a line. */}}
{{- define "tenon.unread" -}}
{{- range $path, $read := include "tenon.keys" . | fromYaml -}}
  {{- $steps := splitList "." $path | compact -}}
  {{- $values := $.Values -}}
  {{- range $steps }}{{ $values = index $values . | default dict }}{{ end -}}
  {{- range $key, $_ := $values -}}
    {{- if not (splitList " " $read | has $key) }}
  {{ append $steps $key | join "." }}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
