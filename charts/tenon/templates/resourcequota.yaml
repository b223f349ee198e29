{{- /* Outside kube-system, GKE admits a pod of a system priority only where a quota covers it. */ -}}
{{- $priority := include "tenon.either" (list . "priorityClassName") -}}
{{- if and (include "tenon.onGke" .) (hasPrefix "system-" $priority) (ne .Release.Namespace "kube-system") -}}
apiVersion: v1
kind: ResourceQuota
{{ include "tenon.metadata" (dict "root" .) }}
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote $priority }}]}
{{- end }}
