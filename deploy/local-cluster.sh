#!/usr/bin/env bash
# Runs the shape of compose.yaml as local processes, until Ctrl-C: MinIO, NATS, a coordinator and
# WORKERS workers (2). They listen on loopback, from PORT (8123) up, and keep their data in DIR.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v minio >/dev/null || { echo "Put minio on PATH first." >&2; exit 1; }
declare -ri port=${PORT:-8123} workers=${WORKERS:-2}
declare -r dir=${DIR:-esker-data/cluster}
declare -r minio=127.0.0.1:$((port + 1)) nats_port=$((port + 2))

mkdir -p "$dir/minio/esker"
CGO_ENABLED=0 go build -o "$dir/esker" ./cmd/esker
nats_server=$(go tool -n nats-server)

declare -a started=()
start() {
  "$@" &
  started=("$!" "${started[@]}")
}
stop() {
  for pid in "${started[@]}"; do
    kill "$pid" 2>/dev/null && wait "$pid" || true
  done
}
trap stop EXIT

export AWS_ACCESS_KEY_ID=esker AWS_SECRET_ACCESS_KEY=esker-on-loopback AWS_EC2_METADATA_DISABLED=true
export MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_UPDATE=off MINIO_BROWSER=off
export ESKER_STORE="s3://esker/store?endpoint=http://$minio" ESKER_NATS=nats://127.0.0.1:$nats_port

start minio server --quiet --address "$minio" "$dir/minio"
start "$nats_server" --addr 127.0.0.1 --port "$nats_port" --jetstream --store_dir "$dir/nats" --log "$dir/nats.log"
curl --silent --fail --retry 30 --retry-all-errors --retry-delay 1 "http://$minio/minio/health/cluster"
start "$dir/esker" coordinator --listen "127.0.0.1:$port" --cache-dir "$dir/cache/coordinator"
for ((i = 1; i <= workers; i++)); do
  start "$dir/esker" worker --name "worker-$i" --cache-dir "$dir/cache/worker-$i"
done
wait
