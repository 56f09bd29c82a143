# Build deploy/Dockerfile and push it where the cluster can pull it.
image:
  repository: esker
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Required: s3://bucket/prefix?region=R
store: ""
coldStore: ""

nats:
  # A NATS with JetStream on. To keep a password out of the pod's spec, leave this empty and set ESKER_NATS in the secret.
  url: nats://nats:4222
  prefix: esker

# Each key of the secret becomes a variable: ESKER_PASSWORD (required), and AWS_ACCESS_KEY_ID and
# AWS_SECRET_ACCESS_KEY unless the service account has a role.
secret:
  # The name of a secret that you made. Without one, the chart makes a secret of these values.
  existing: ""
  values: {}

serviceAccount:
  annotations: {}

coordinator:
  replicas: 2
  cacheGiB: 10
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {memory: 4Gi}

worker:
  # Ignored with autoscaling.
  replicas: 2
  cacheGiB: 50
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: "4", memory: 16Gi}
    limits: {memory: 16Gi}

# Scales the workers on the depth of the work queue. Needs KEDA.
autoscaling:
  enabled: false
  natsMonitoringEndpoint: nats:8222
  natsAccount: $G
  minWorkers: 0
  maxWorkers: 20
  jobsPerWorker: 2
  cooldownSeconds: 300

service:
  type: ClusterIP
  port: 8123
