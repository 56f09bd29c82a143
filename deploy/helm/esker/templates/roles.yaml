{{- range $role := list "coordinator" "worker" }}
{{- $own := index $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels:
    {{- include "esker.labels" $ | nindent 4 }}
spec:
  {{- if not (and (eq $role "worker") $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "esker.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels:
        {{- include "esker.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8123"
        checksum/secret: {{ toJson $.Values.secret | sha256sum }}
    spec:
      serviceAccountName: {{ $.Release.Name }}
      # A service named esker would otherwise set ESKER_ variables, which Esker reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: esker
          image: {{ printf "%s:%s" $.Values.image.repository (toString $.Values.image.tag) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - {{ $role }}
            - {{ print "--store=" (required "set store to s3://bucket/prefix" $.Values.store) | quote }}
            {{- with $.Values.coldStore }}
            - {{ print "--cold-store=" . | quote }}
            {{- end }}
            {{- with $.Values.nats.url }}
            - {{ print "--nats=" . | quote }}
            {{- end }}
            - {{ print "--nats-prefix=" $.Values.nats.prefix | quote }}
            - --listen=0.0.0.0:8123
            - --cache-dir=/var/cache/esker
            - --cache-size={{ $own.cacheGiB }}GiB
            - --log-format=json
            {{- range $own.extraArgs }}
            - {{ quote . }}
            {{- end }}
          envFrom:
            - secretRef:
                name: {{ include "esker.secret" $ }}
          ports:
            - {name: http, containerPort: 8123}
          startupProbe:
            httpGet: {path: /ping, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /ping, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/esker}
            - {name: spill, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: spill, emptyDir: {}}
{{- end }}
