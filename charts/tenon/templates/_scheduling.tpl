{{/* Where the pods run. */}}

{{- define "tenon.affinity" -}}
{{- $affinity := mergeOverwrite (deepCopy (.Values.affinity | default dict)) (deepCopy (.Values.controller.affinity | default dict)) -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $own := dict "matchLabels" (include "tenon.selector" . | fromYaml) -}}
{{- range list $affinity.podAffinity $affinity.podAntiAffinity | compact -}}
  {{- $terms := get . $required | default list -}}
  {{- range .preferredDuringSchedulingIgnoredDuringExecution }}{{ $terms = append $terms .podAffinityTerm }}{{ end -}}
  {{- range $terms }}{{ $_ := set . "labelSelector" (.labelSelector | default $own) }}{{ end -}}
{{- end -}}
{{- /* Terms are alternatives, so each must keep off the nodes that Tenon could remove from under itself. */ -}}
{{- $unmanaged := dict "key" "karpenter.sh/nodepool" "operator" "DoesNotExist" -}}
{{- $nodes := $affinity.nodeAffinity | default dict -}}
{{- $terms := (get $nodes $required | default dict).nodeSelectorTerms | default (list dict) -}}
{{- range $terms -}}
  {{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) $unmanaged | uniq) -}}
{{- end -}}
{{- set $affinity "nodeAffinity" (set $nodes $required (dict "nodeSelectorTerms" $terms)) | toYaml -}}
{{- end -}}

{{/* Each revision is spread by itself. Counted with the old pods, the new ones could all end in one zone. */}}
{{- define "tenon.spread" -}}
{{- $constraints := deepCopy (.Values.topologySpreadConstraints | default list) -}}
{{- range $constraints -}}
  {{- if not .labelSelector -}}
    {{- $_ := set . "labelSelector" (dict "matchLabels" (include "tenon.selector" $ | fromYaml)) -}}
    {{- $_ := set . "matchLabelKeys" (.matchLabelKeys | default (list "pod-template-hash")) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $constraints -}}
{{- end -}}
