# MinIO, NATS, a coordinator and any number of workers:
#
#   ESKER_PASSWORD=… MINIO_PASSWORD=… docker compose -f deploy/compose.yaml up --scale worker=4
name: esker

x-esker: &esker
  image: esker
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    minio: {condition: service_healthy}
    nats: {condition: service_started}
  environment:
    ESKER_STORE: s3://esker/store?endpoint=http://minio:9000
    ESKER_NATS: nats://nats:4222
    ESKER_PASSWORD: ${ESKER_PASSWORD:?set a password for the user default}
    AWS_ACCESS_KEY_ID: esker
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?set a password of at least 8 characters for MinIO}
    AWS_EC2_METADATA_DISABLED: "true"
  healthcheck:
    test: [CMD, wget, -qO-, "http://127.0.0.1:8123/ready"]
    interval: 5s

services:
  minio:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    # A folder at the top of MinIO's drive is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/esker && exec minio server /data]
    environment:
      MINIO_ROOT_USER: esker
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
      MINIO_UPDATE: "off"
    volumes: [store:/data]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s

  nats:
    image: nats:2
    command: [--jetstream]

  coordinator:
    <<: *esker
    command: [coordinator, --listen=0.0.0.0:8123]
    ports: ["127.0.0.1:8123:8123"]

  worker:
    <<: *esker
    command: [worker, --listen=0.0.0.0:8123]
    deploy: {replicas: 2}

volumes:
  store:
