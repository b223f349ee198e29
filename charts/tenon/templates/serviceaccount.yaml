{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "tenon.metadata" (dict "root" . "name" (include "tenon.serviceAccountName" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
