{{- $controller := .Values.controller -}}
{{- $credentials := include "tenon.credentials" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
{{ include "tenon.metadata" (dict "root" .) }}
spec:
  {{- $replicas := hasKey $controller "replicaCount" | ternary $controller.replicaCount .Values.replicas | int }}
  {{- /* Shadows elect no leader, so a second would only repeat the first. */}}
  replicas: {{ if .Values.shadow }}{{ min 1 $replicas }}{{ else }}{{ $replicas }}{{ end }}
  revisionHistoryLimit: {{ include "tenon.either" (list . "revisionHistoryLimit") | int }}
  {{- with $controller.strategy | default .Values.strategy }}
  strategy:
    {{- eq (.type | default "") "Recreate" | ternary (pick . "type") . | toYaml | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tenon.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- /* The daemon follows `disruption` with no restart. */}}
        {{- $readAtStart := list (omit (include "tenon.config" . | fromJson) "disruption") .Values.catalog }}
        checksum/config: {{ toJson $readAtStart | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "tenon.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      {{- range $key := list "imagePullSecrets" "schedulerName" "hostNetwork" "dnsPolicy" "dnsConfig" "nodeSelector" "initContainers" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with include "tenon.either" (list . "priorityClassName") }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with include "tenon.either" (list . "terminationGracePeriodSeconds") }}
      terminationGracePeriodSeconds: {{ . }}
      {{- end }}
      affinity:
        {{- include "tenon.affinity" . | nindent 8 }}
      topologySpreadConstraints:
        {{- include "tenon.spread" . | nindent 8 }}
      {{- with $controller.tolerations | default .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ $controller.containerName | default "controller" | quote }}
          image: {{ include "tenon.image" . | quote }}
          imagePullPolicy: {{ ($controller.image).pullPolicy | default .Values.image.pullPolicy | default .Values.imagePullPolicy }}
          args:
            - run
            - --provider={{ include "tenon.provider" . }}
            - --config=/etc/tenon/config.json
            {{- if .Values.catalog }}
            - --catalog=/etc/tenon/catalog.json
            {{- end }}
            {{- if .Values.shadow }}
            - --shadow
            {{- end }}
          env:
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            {{- $variables := include "tenon.variables" . | fromYaml }}
            {{- range $controller.env }}{{ $_ := unset $variables .name }}{{ end }}
            {{- range $name, $value := $variables }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- with $controller.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $controller.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http-metrics
              containerPort: {{ $controller.metrics.port }}
            - name: http
              containerPort: {{ $controller.healthProbe.port }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- $controller.resources | default (dict "requests" (dict "cpu" "250m" "memory" "512Mi")) | toYaml | nindent 12 }}
          securityContext:
            {{- $security := dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532 "readOnlyRootFilesystem" true }}
            {{- $_ := set $security "allowPrivilegeEscalation" false }}
            {{- $_ := set $security "capabilities" (dict "drop" (list "ALL")) }}
            {{- range list .Values.securityContext $controller.securityContext | compact }}
            {{- /* Karpenter's values hold empty profiles, which the API server refuses. */}}
            {{- range $key, $value := . }}{{ if ne (toJson $value) "{}" }}{{ $_ := set $security $key $value }}{{ end }}{{ end }}
            {{- end }}
            {{- toYaml $security | nindent 12 }}
          volumeMounts:
            - {name: tenon-config, mountPath: /etc/tenon, readOnly: true}
            {{- if $credentials }}
            - {name: gcp-secret, mountPath: /var/secrets/google, readOnly: true}
            {{- end }}
            {{- with $controller.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- range $controller.sidecarContainer }}
        {{- $mounts := concat (.volumeMounts | default list) ($controller.extraVolumeMounts | default list) ($controller.sidecarVolumeMounts | default list) }}
        {{- set (deepCopy .) "volumeMounts" $mounts | list | toYaml | nindent 8 }}
        {{- end }}
      volumes:
        - name: tenon-config
          configMap:
            name: {{ include "tenon.fullname" . }}-config
        {{- with $credentials }}
        - name: gcp-secret
          secret:
            secretName: {{ quote .secret }}
            items:
              - {key: {{ quote .key }}, path: {{ quote .key }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
