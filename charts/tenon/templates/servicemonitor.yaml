{{- $monitor := .Values.serviceMonitor -}}
{{- if and $monitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "tenon.metadata" (dict "root" . "labels" $monitor.additionalLabels) }}
spec:
  {{- with $monitor.sampleLimit }}
  sampleLimit: {{ int . }}
  {{- end }}
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}]
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
  endpoints:
    {{- $endpoint := dict "port" "http-metrics" "path" "/metrics" }}
    {{- range $key, $value := pick $monitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
    {{- if $value }}{{ $_ := set $endpoint $key $value }}{{ end }}
    {{- end }}
    {{- mergeOverwrite $endpoint ($monitor.endpointConfig | default dict) | list | toYaml | nindent 4 }}
{{- end }}
