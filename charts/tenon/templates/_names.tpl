{{/* Names and labels. They are those of Karpenter's charts: a selector cannot change, and cloud identity binds to the
ServiceAccount's name. A shadow's end in -shadow, so that Karpenter's own values give no clash. */}}

{{- define "tenon.distinct" -}}
{{- $name := index . 1 -}}
{{- if (first .).Values.shadow -}}
{{- $name | trimSuffix "-shadow" | trunc 56 | trimSuffix "-" }}-shadow
{{- else -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}
{{- end -}}

{{- define "tenon.fullname" -}}
{{- $app := .Values.nameOverride | default "karpenter" -}}
{{- $derived := contains $app .Release.Name | ternary .Release.Name (print .Release.Name "-" $app) -}}
{{- include "tenon.distinct" (list . (.Values.fullnameOverride | default $derived)) -}}
{{- end -}}

{{- define "tenon.serviceAccountName" -}}
{{- $account := .Values.serviceAccount -}}
{{- if not $account.create -}}
{{- $account.name | default "default" -}}
{{- else if and $account.name (not .Values.shadow) -}}
{{- $account.name -}}
{{- else -}}
{{- include "tenon.distinct" (list . ($account.name | default (include "tenon.fullname" .))) -}}
{{- end -}}
{{- end -}}

{{- define "tenon.selector" -}}
app.kubernetes.io/name: {{ include "tenon.distinct" (list . (.Values.nameOverride | default "karpenter")) | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "tenon.labels" -}}
{{- $own := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service -}}
{{- $_ := set $own "helm.sh/chart" (print .Chart.Name "-" .Chart.Version | replace "+" "_") -}}
{{- merge (include "tenon.selector" . | fromYaml) (.Values.additionalLabels | default dict) $own | toYaml -}}
{{- end -}}

{{/* An object's metadata. Takes root, and optionally name, namespace (false for none), labels and annotations. */}}
{{- define "tenon.metadata" -}}
metadata:
  name: {{ .name | default (include "tenon.fullname" .root) | quote }}
  {{- with hasKey . "namespace" | ternary .namespace .root.Release.Namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- merge dict (.labels | default dict) (include "tenon.labels" .root | fromYaml) | toYaml | nindent 4 }}
  {{- with merge dict (.annotations | default dict) (.root.Values.additionalAnnotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}
