{{- /* The live tests run the daemon under these rules, and fail on any request that they forbid. */ -}}
{{- $provider := include "tenon.provider" . -}}
{{- $class := include "tenon.nodeClass" . | fromYaml -}}
{{- $variables := include "tenon.variables" . | fromYaml -}}
{{- $onGke := include "tenon.onGke" . -}}
{{- $placement := (include "tenon.config" . | fromJson).placement | default "nominate" -}}
{{- $lease := $variables.LEADER_ELECTION_NAME | default "karpenter-leader-election" -}}
{{- $home := $variables.LEADER_ELECTION_NAMESPACE | default .Release.Namespace -}}
{{- $name := include "tenon.fullname" . -}}

{{- /* A binding, and then a role up to its rules. Takes root, name and namespace (false for the cluster). */ -}}
{{- define "tenon.boundRole" -}}
{{- $kind := .namespace | empty | ternary "ClusterRole" "Role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "tenon.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "tenon.serviceAccountName" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "tenon.metadata" . }}
{{- end -}}

{{ include "tenon.boundRole" (dict "root" . "name" $name "namespace" false) }}
rules:
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodeoverlays], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [get, list, watch]}
  - {apiGroups: [{{ $class.group }}], resources: [{{ $class.resource }}], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces, persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets], verbs: [list, watch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers], verbs: [list, watch]}
  # For those that a CapacityBuffer names.
  - {apiGroups: [""], resources: [podtemplates], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, volumeattachments], verbs: [list, watch]}
  - {apiGroups: [scheduling.koordinator.sh], resources: [reservations], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  {{- if $onGke }}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [list, watch]}
  {{- end }}
  {{- if not .Values.shadow }}
  # In every namespace, to stand by while a Karpenter leads elsewhere.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote $lease }}], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [create, patch, delete]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodepools/status, nodeclaims/status, nodeoverlays/status], verbs: [patch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers/status], verbs: [patch]}
  # For blockOwnerDeletion, where the API server enforces owner references.
  - {apiGroups: [karpenter.sh], resources: [nodepools/finalizers, nodeclaims/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [nodes], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
  {{- if ne $provider "kwok" }}
  - {apiGroups: [{{ $class.group }}], resources: [{{ $class.resource }}, {{ $class.resource }}/status], verbs: [patch]}
  {{- end }}
  {{- if or $onGke (eq $provider "kwok") }}
  - {apiGroups: [""], resources: [nodes], verbs: [create]}
  {{- end }}
  {{- if $onGke }}
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client-kubelet]
    verbs: [approve]
  {{- end }}
  {{- /* `bind` nominates the pods that it cannot bind. */}}
  {{- if ne $placement "off" }}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  {{- end }}
  {{- if eq $placement "bind" }}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  {{- end }}
  {{- with .Values.additionalClusterRoleRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- end }}
---
{{ include "tenon.boundRole" (dict "root" . "name" $name "namespace" $home) }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
  {{- if not .Values.shadow }}
  # The published state's parts are named by their hash, so no resourceNames can cover them.
  - {apiGroups: [""], resources: [configmaps], verbs: [create, patch, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote $lease }}], verbs: [patch]}
  {{- end }}
{{- if eq $provider "aws" }}
---
{{ include "tenon.boundRole" (dict "root" . "name" (print $name "-dns") "namespace" "kube-system") }}
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [kube-dns], verbs: [get]}
{{- end }}
