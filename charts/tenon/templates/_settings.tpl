{{/* What the daemon is told, from this chart's values or those of Karpenter's AWS or GCP chart. */}}

{{- define "tenon.variableOfSetting" -}}
batchIdleDuration: BATCH_IDLE_DURATION
batchMaxDuration: BATCH_MAX_DURATION
clusterCABundle: CLUSTER_CA_BUNDLE
clusterEndpoint: CLUSTER_ENDPOINT
clusterLocation: CLUSTER_LOCATION
clusterName: CLUSTER_NAME
defaultNodePoolTemplateName: DEFAULT_NODEPOOL_TEMPLATE_NAME
defaultNodepoolServiceAccount: DEFAULT_NODEPOOL_SERVICE_ACCOUNT
disableClusterStateObservability: DISABLE_CLUSTER_STATE_OBSERVABILITY
disableDryRun: DISABLE_DRY_RUN
gceJoining: GCE_JOINING
interruptionQueue: INTERRUPTION_QUEUE
isolatedVPC: ISOLATED_VPC
minValuesPolicy: MIN_VALUES_POLICY
nodeLocation: NODE_LOCATION
preferencePolicy: PREFERENCE_POLICY
projectID: PROJECT_ID
reservedENIs: RESERVED_ENIS
vmMemoryOverheadPercent: VM_MEMORY_OVERHEAD_PERCENT
{{- end -}}

{{- define "tenon.gates" -}}
capacityBuffer nodeOverlay nodeRepair reservedCapacity spotToSpotConsolidation staticCapacity
{{- end -}}

{{/* Every variable with a literal value, by name. controller.env has the last word. */}}
{{- define "tenon.variables" -}}
{{- $controller := .Values.controller -}}
{{- $variables := dict "METRICS_PORT" (toString $controller.metrics.port) -}}
{{- $_ := set $variables "HEALTH_PROBE_PORT" (toString $controller.healthProbe.port) -}}
{{- $_ := set $variables "LOG_LEVEL" (.Values.logLevel | default "info") -}}
{{- $gates := deepCopy ($controller.featureGates | default dict) -}}
{{- range $settings := list $controller.settings .Values.settings | compact -}}
  {{- $gates = mergeOverwrite $gates ($settings.featureGates | default dict) -}}
  {{- range $key, $variable := include "tenon.variableOfSetting" $ | fromYaml -}}
    {{- $text := get $settings $key | toString -}}
    {{- if not (has $text (list "" "<nil>")) -}}
      {{- $_ := set $variables $variable (tpl $text $) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $given := list -}}
{{- range $gate := include "tenon.gates" . | splitList " " -}}
  {{- $text := get $gates $gate | toString -}}
  {{- if not (has $text (list "" "<nil>")) -}}
    {{- $given = append $given (print (title $gate) "=" (tpl $text $)) -}}
  {{- end -}}
{{- end -}}
{{- with $given }}{{ $_ := set $variables "FEATURE_GATES" (join "," .) }}{{ end -}}
{{- with include "tenon.credentials" . | fromYaml -}}
  {{- $_ := set $variables "GOOGLE_APPLICATION_CREDENTIALS" (print "/var/secrets/google/" .key) -}}
{{- end -}}
{{- range $controller.env -}}
  {{- $_ := set $variables .name (.value | default "" | toString) -}}
{{- end -}}
{{- toYaml $variables -}}
{{- end -}}

{{- define "tenon.provider" -}}
{{- $variables := include "tenon.variables" . | fromYaml -}}
{{- $guess := hasKey $variables "PROJECT_ID" | ternary "gce" (hasKey $variables "CLUSTER_NAME" | ternary "aws" "") -}}
{{- $provider := .Values.provider | default $guess -}}
{{- if not $provider }}{{ fail "set provider to aws, gce or kwok" }}{{ end -}}
{{- $needs := dict "aws" (list "clusterName") "gce" (list "clusterName" "projectID" "clusterLocation") "kwok" list -}}
{{- range get $needs $provider -}}
  {{- $variable := get (include "tenon.variableOfSetting" $ | fromYaml) . -}}
  {{- if not (or (hasKey $variables $variable) $.Values.controller.envFrom) -}}
    {{- fail (printf "set settings.%s: the %s provider needs it" . $provider) -}}
  {{- end -}}
{{- end -}}
{{- $provider -}}
{{- end -}}

{{/* Not empty if the nodes join GKE. */}}
{{- define "tenon.onGke" -}}
{{- $joining := (include "tenon.variables" . | fromYaml).GCE_JOINING | default "gke" -}}
{{- if and (eq (include "tenon.provider" .) "gce") (eq $joining "gke") }}true{{ end -}}
{{- end -}}

{{/* The Secret with a Google key, if any. The GCP chart mounts one unless told not to, so its values do here too. */}}
{{- define "tenon.credentials" -}}
{{- $given := .Values.credentials | default dict -}}
{{- $implied := or $given.secretName (.Values.controller.settings).projectID -}}
{{- if hasKey $given "enabled" | ternary $given.enabled $implied -}}
{{- if and .Values.shadow (not $given.secretName) -}}
{{- fail "a shadow has no Secret of its own: set credentials.secretName to Karpenter's, or credentials.enabled=false" -}}
{{- end -}}
secret: {{ $given.secretName | default (print (include "tenon.fullname" .) "-gcp-credentials") | quote }}
key: {{ $given.secretKey | default "key.json" | quote }}
{{- end -}}
{{- end -}}

{{/* Helm reads an unquoted `off` as false. */}}
{{- define "tenon.config" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- if kindIs "bool" $config.placement }}{{ $_ := set $config "placement" "off" }}{{ end -}}
{{- toPrettyJson $config -}}
{{- end -}}

{{/* Not empty if controller.image is Tenon's. In a values file written for Karpenter, it is Karpenter's. */}}
{{- define "tenon.controllerImageIsOurs" -}}
{{- if (.Values.controller.image).repository | default "" | base | contains "tenon" }}true{{ end -}}
{{- end -}}

{{- define "tenon.image" -}}
{{- $image := include "tenon.controllerImageIsOurs" . | empty | ternary .Values.image .Values.controller.image -}}
{{- $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/* A top-level value, unless it is set under `controller`, where the GCP chart has it. Takes root and the key. */}}
{{- define "tenon.either" -}}
{{- $values := (first .).Values -}}
{{- $key := last . -}}
{{- get (hasKey $values.controller $key | ternary $values.controller $values) $key | default "" -}}
{{- end -}}
