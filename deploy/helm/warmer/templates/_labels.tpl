{{/* Each takes (list $ COMPONENT). */}}

{{- define "warmer.name" -}}
{{ (first .).Release.Name | trunc 48 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "warmer.selector" -}}
app.kubernetes.io/name: warmer
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "warmer.metadata" -}}
name: {{ include "warmer.name" . }}
labels:
  {{- include "warmer.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}
