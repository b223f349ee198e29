apiVersion: v1
kind: ConfigMap
{{ include "tenon.metadata" (dict "root" . "name" (print (include "tenon.fullname" .) "-config")) }}
data:
  config.json: |
    {{- include "tenon.config" . | nindent 4 }}
  {{- with .Values.catalog }}
  catalog.json: |
    {{- toJson . | nindent 4 }}
  {{- end }}
