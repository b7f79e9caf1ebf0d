{{- $blobs := .Values.blobs }}
{{- $image := printf "%s:%v" (required "set image.repository" .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion) }}
{{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- $shared := dict
  "WARMER_HOST" "0.0.0.0"
  "WARMER_PORT" "8000"
  "WARMER_SCRATCH" "/var/lib/warmer/scratch"
  "WARMER_SHUTDOWN_SECONDS" .Values.shutdownSeconds
  "WARMER_DATABASE_CONNECTIONS" (include "warmer.connections" $)
  "WARMER_BLOB_URL" (required "set blobs.url or blobs.existingClaim" ($blobs.existingClaim | empty | ternary $blobs.url "/blobs"))
  "WARMER_INGEST_URLS" (printf "http://%s:8000" (include "warmer.name" (list $ "ingest")))
  "WARMER_QUERY_URLS" (printf "http://%s:8000" (include "warmer.name" (list $ "query")))
}}
{{- range $name, $component := .Values.components }}
{{- $this := list $ $name }}
{{- $queues := $component.queues | empty | ternary dict (dict "WARMER_QUEUES" (join "," $component.queues)) }}
{{- $isGateway := eq $component.command "gateway" }}
{{- /* No Service, and so no Ingress, leads to the port of the gateway's metrics. */}}
{{- $metrics := $isGateway | ternary (dict "WARMER_METRICS_PORT" "9000") dict }}
{{- $mountsBlobs := and $blobs.existingClaim (not $isGateway) }}
{{- $mountsModels := and ($.Values.models).existingClaim (has $component.command (list "ingest-service" "worker")) }}
{{- $count := include "warmer.threads" $component }}
{{- $threads := dict "WARMER_THREADS" $count "OMP_NUM_THREADS" $count }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "warmer.metadata" $this | nindent 2 }}
spec:
  {{- if le (int $component.maxReplicas) (int $component.replicas) }}
  replicas: {{ $component.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "warmer.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "warmer.selector" $this | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ $isGateway | ternary "9000" "8000" | quote }}
    spec:
      # A Service whose name starts with "warmer" would set WARMER_* variables of its own.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- range $key, $value := pick $component "nodeSelector" "tolerations" "affinity" }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add 10 (mul 2 $.Values.shutdownSeconds) }}
      securityContext: {{ toJson $.Values.podSecurityContext }}
      {{- if or $mountsBlobs $mountsModels }}
      initContainers:
        - name: check-volumes
          image: {{ $image | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command:
            - sh
            - -c
            - >-
              for volume in *; do test -w "$volume" || { echo "$(id) cannot write to the $volume
              volume, which is $(ls -dn "$volume"). Set podSecurityContext."; exit 1; }; done
          workingDir: /volumes
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson $component.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts:
            {{- if $mountsBlobs }}
            - {name: blobs, mountPath: /volumes/blobs}
            {{- end }}
            {{- if $mountsModels }}
            - {name: models, mountPath: /volumes/models}
            {{- end }}
      {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ $image | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [warmer, {{ $component.command }}]
          envFrom:
            - secretRef:
                name: {{ required "set existingSecret" $.Values.existingSecret }}
          env:
            {{- range $key, $value := merge (dict) $queues $metrics ($component.settings | default dict) $.Values.settings $threads $shared }}
            - name: {{ $key }}
              {{- /* Through JSON, or Helm writes a large number as 1e+06. */}}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
            {{- if $isGateway }}
            - {name: metrics, containerPort: 9000}
            {{- end }}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            {{- /* The gateway stays reachable while the catalog is down, to answer with a 503. */}}
            httpGet: {path: {{ $isGateway | ternary "/healthz" "/readyz" }}, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              # Time for callers to learn that this pod is leaving.
              exec: {command: [sleep, "5"]}
          resources: {{ toJson $component.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts:
            - {name: home, mountPath: /var/lib/warmer}
            - {name: tmp, mountPath: /tmp}
            {{- if $mountsBlobs }}
            - {name: blobs, mountPath: /blobs}
            {{- end }}
            {{- if $mountsModels }}
            - {name: models, mountPath: /var/lib/warmer/models}
            {{- end }}
            {{- range concat ($.Values.extraVolumeMounts | default list) ($component.extraVolumeMounts | default list) }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- if $mountsBlobs }}
        - name: blobs
          persistentVolumeClaim: {claimName: {{ $blobs.existingClaim }}}
        {{- end }}
        {{- if $mountsModels }}
        - name: models
          persistentVolumeClaim: {claimName: {{ $.Values.models.existingClaim }}}
        {{- end }}
        {{- range concat ($.Values.extraVolumes | default list) ($component.extraVolumes | default list) }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
