version: "3"

env:
  CGO_ENABLED: "0"

tasks:
  default:
    cmds: [task --list]
    silent: true

  build:
    desc: Build the esker binary
    cmds:
      - go build -trimpath -o esker ./cmd/esker

  console:
    desc: Check the console's sources, and build internal/console/assets from them (needs Node)
    dir: internal/console/web
    cmds:
      - test -d node_modules || npm ci --no-audit --no-fund
      - npm run --silent format
      - npm run --silent check
      - npm run --silent build

  test:
    desc: Run the tests; those on MinIO too if minio is on PATH
    cmds:
      - go test {{.CLI_ARGS | default "./..."}}

  race:
    desc: Run the race detector on the concurrent packages (needs a C compiler); slower ones may follow --
    cmds:
      - .ci/race {{.CLI_ARGS}}

  lint:
    desc: Run go vet and golangci-lint
    cmds:
      - go vet ./...
      - golangci-lint run ./...

  fuzz:
    desc: Run each fuzz test for FUZZTIME (default 10s)
    cmds:
      - |
        for package in $(go list {{.CLI_ARGS | default "./..."}}); do
          targets=$(go test -list '^Fuzz' "$package") || exit 1
          for target in $targets; do
            case $target in
              Fuzz*) go test -run '^$' -fuzz "^$target\$" -fuzztime {{.FUZZTIME | default "10s"}} "$package" || exit 1 ;;
            esac
          done
        done

  simulate:
    desc: Run SEEDS (default 1000) seeds of the simulation, from SEED (default 0)
    cmds:
      - go test ./test/simulation -v -timeout 0 -run '^TestSimulation$' -seed {{.SEED | default 0}} -seeds {{.SEEDS | default 1000}}

  torture:
    desc: Kill, freeze and starve a cluster on MinIO for DURATION (default 30m), and check its history
    env: {ESKER_TEST_REQUIRE_MINIO: "1"}
    cmds:
      - go test ./test/cluster -v -count 1 -timeout 0 -run '^TestTorture$' -torture {{.DURATION | default "30m"}}

  cluster:
    desc: Run MinIO, NATS, a coordinator and WORKERS (default 2) workers as local processes
    cmds:
      - WORKERS={{.WORKERS | default 2}} deploy/local-cluster.sh

  bench:
    desc: Race a running Esker against a running ClickHouse; see docs/performance.md
    cmds:
      - go run ./bench {{.CLI_ARGS | default "bench/workloads/*.toml"}}

  memory:
    desc: Insert, group, sort and join 120M rows under --memory-limit 1GiB, and check the peak; needs minio
    env: {ESKER_TEST_REQUIRE_MINIO: "1"}
    cmds:
      - go test ./test/cluster -run '^$' -bench MemoryLimit -benchtime 1x -timeout 2h {{.CLI_ARGS}}

  chdb:
    desc: Serve ClickHouse's engine (chDB; needs Node) on port 18123, for bench and differential
    dir: bench/chdb
    env: {TZ: UTC}
    cmds:
      - npm install --silent --no-package-lock
      - node serve.js {{.CLI_ARGS}}

  differential:
    desc: Compare Esker with ClickHouse on random statements (-- --clickhouse URL [--seed N] [--statements N])
    cmds:
      - go run ./test/differential {{.CLI_ARGS}}

  docs:
    desc: Rewrite the generated pages of docs/
    cmds:
      - go test ./test ./cmd/esker -run GeneratedDocs -rewrite-docs

  release:
    desc: Build archives for Linux and macOS, and .deb packages, into dist/ (needs goreleaser); off a tag they are snapshots
    cmds:
      - goreleaser release --clean --skip=publish $(git describe --tags --exact-match >/dev/null 2>&1 || echo --snapshot) {{.CLI_ARGS}}

  ci:
    desc: Run everything that CI runs
    cmds:
      - .ci/run
