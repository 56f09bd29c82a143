{{- define "esker.labels" -}}
app.kubernetes.io/name: esker
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "esker.secret" -}}
{{ .Values.secret.existing | default .Release.Name }}
{{- end }}
