{{- if not .Values.shadow -}}
{{- $budget := .Values.podDisruptionBudget | default dict -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "tenon.metadata" (dict "root" . "name" $budget.name) }}
spec:
  {{- if not (kindIs "invalid" $budget.maxUnavailable) }}
  maxUnavailable: {{ $budget.maxUnavailable }}
  {{- else if not (kindIs "invalid" $budget.minAvailable) }}
  minAvailable: {{ $budget.minAvailable }}
  {{- else }}
  maxUnavailable: 1
  {{- end }}
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
{{- end }}
