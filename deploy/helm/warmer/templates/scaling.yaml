{{- range $name, $component := .Values.components }}
{{- $this := list $ $name }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "warmer.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "warmer.selector" $this | nindent 6 }}
{{- if gt (int $component.maxReplicas) (int $component.replicas) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "warmer.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "warmer.name" $this }}
  minReplicas: {{ $component.replicas }}
  maxReplicas: {{ $component.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $.Values.targetCpuPercent }}}
    {{- with $component.queuedJobsPerReplica }}
    - type: External
      external:
        metric:
          name: warmer_jobs
          selector:
            matchLabels: {status: queued}
            matchExpressions:
              - {key: queue, operator: In, values: {{ toJson $component.queues }}}
        target: {type: AverageValue, averageValue: {{ quote . }}}
    {{- end }}
{{- end }}
{{- end }}
