{{- /* Templates, since Helm never upgrades a crds/ folder. Deleting one would delete every node, so all are kept. */ -}}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" -}}
{{- range $name := (include "tenon.crds" . | fromYaml).ours }}
{{- $plain := printf "metadata:\n  name: %s\n" $name }}
{{- $marked := include "tenon.metadata" (dict "root" $ "name" $name "namespace" false "annotations" $kept) }}
{{- range $.Files.Get "files/crds.yaml" | replace "\r\n" "\n" | print "\n" | splitList "\n---\n" }}
{{- if contains $plain . }}
---
{{ replace $plain (print $marked "\n") . }}
{{- end }}
{{- end }}
{{- end }}
