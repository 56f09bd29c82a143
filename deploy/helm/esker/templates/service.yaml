apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "esker.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  # A session lives in the coordinator that began it.
  sessionAffinity: ClientIP
  selector:
    {{- include "esker.labels" . | nindent 4 }}
    app.kubernetes.io/component: coordinator
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
