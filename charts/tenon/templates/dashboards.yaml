{{- if (.Values.dashboards).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tenon.fullname" . }}-dashboards
  namespace: {{ .Values.dashboards.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "tenon.labels" . | nindent 4 }}
    {{- range $key, $value := .Values.dashboards.labels }}
    {{ $key | quote }}: {{ $value | quote }}
    {{- end }}
  {{- with .Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
  tenon-{{ base $path }}: |
    {{- $.Files.Get $path | trim | nindent 4 }}
  {{- end }}
{{- end }}
