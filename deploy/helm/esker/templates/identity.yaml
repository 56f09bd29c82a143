apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "esker.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- if not .Values.secret.existing }}
{{- $_ := required "set secret.existing, or secret.values.ESKER_PASSWORD" .Values.secret.values.ESKER_PASSWORD }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "esker.labels" . | nindent 4 }}
stringData:
  {{- range $name, $value := .Values.secret.values }}
  {{ $name }}: {{ toString $value | quote }}
  {{- end }}
{{- end }}
