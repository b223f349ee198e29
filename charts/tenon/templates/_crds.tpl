{{/* The provider's node class, as a resource and its group. */}}
{{- define "tenon.nodeClass" -}}
{{- $groups := dict "aws" "karpenter.k8s.aws" "gce" "karpenter.k8s.gcp" "kwok" "karpenter.kwok.sh" -}}
{{- $provider := include "tenon.provider" . -}}
resource: {{ $provider | replace "aws" "ec2" }}nodeclasses
group: {{ get $groups $provider }}
{{- end -}}

{{/* The CRDs that the provider needs: `ours`, which this release manages, and `theirs`, which it leaves alone. */}}
{{- define "tenon.crds" -}}
{{- $class := include "tenon.nodeClass" . | fromYaml -}}
{{- $sorted := dict "ours" list "theirs" list -}}
{{- $mode := .Values.shadow | default false | ternary "never" .Values.crds.manage -}}
{{- range list "nodepools.karpenter.sh" "nodeclaims.karpenter.sh" "nodeoverlays.karpenter.sh" "capacitybuffers.autoscaling.x-k8s.io" (print $class.resource "." $class.group) -}}
  {{- $isOurs := ne $mode "never" -}}
  {{- if eq $mode "auto" -}}
    {{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" . -}}
      {{- $marks := .metadata.annotations | default dict -}}
      {{- $owner := print (get $marks "meta.helm.sh/release-namespace") "/" (get $marks "meta.helm.sh/release-name") -}}
      {{- $isOurs = eq $owner (print $.Release.Namespace "/" $.Release.Name) -}}
    {{- end -}}
  {{- end -}}
  {{- $side := $isOurs | ternary "ours" "theirs" -}}
  {{- $_ := set $sorted $side (append (get $sorted $side) .) -}}
{{- end -}}
{{- toYaml $sorted -}}
{{- end -}}
