{{- with .Values.autoscaling }}
{{- if .enabled }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $.Release.Name }}-worker
  labels:
    {{- include "esker.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $.Release.Name }}-worker
  minReplicaCount: {{ .minWorkers }}
  maxReplicaCount: {{ .maxWorkers }}
  pollingInterval: 5
  cooldownPeriod: {{ .cooldownSeconds }}
  triggers:
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ quote .natsMonitoringEndpoint }}
        account: {{ quote .natsAccount }}
        stream: {{ print $.Values.nats.prefix "_work" | quote }}
        consumer: workers
        lagThreshold: {{ quote .jobsPerWorker }}
{{- end }}
{{- end }}
