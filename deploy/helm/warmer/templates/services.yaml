apiVersion: v1
kind: Service
metadata:
  {{- include "warmer.metadata" (list $ "gateway") | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
  selector:
    {{- include "warmer.selector" (list $ "gateway") | nindent 4 }}
{{- range list "ingest" "query" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "warmer.metadata" (list $ .) | nindent 2 }}
spec:
  # Its name gives each ready pod's address, so that the gateway spreads calls, not connections.
  clusterIP: None
  ports:
    - {name: http, port: 8000, targetPort: http}
  selector:
    {{- include "warmer.selector" (list $ .) | nindent 4 }}
{{- end }}
