{{- if (.Values.alerts).enabled }}
{{- $group := first (.Files.Get "alerts/rules.yaml" | fromYaml).groups }}
{{- $disabled := .Values.alerts.disabled | default list }}
{{- $names := list }}
{{- $rules := list }}
{{- range $group.rules }}
{{- $names = append $names .alert }}
{{- if not (has .alert $disabled) }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- range $disabled }}
{{- if not (has . $names) }}
{{- fail (printf "alerts.disabled: there is no alert named %s. Choose from %s" . (join ", " $names)) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tenon.fullname" . }}
  namespace: {{ .Values.alerts.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "tenon.labels" . | nindent 4 }}
    {{- range $key, $value := .Values.alerts.labels }}
    {{ $key | quote }}: {{ $value | quote }}
    {{- end }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
