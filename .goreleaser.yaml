# task release builds these into dist/, and publishes nothing.
version: 2
project_name: esker

before:
  hooks:
    - deploy/packages/extras.sh

builds:
  - main: ./cmd/esker
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs
      - { src: dist-extras/licenses.txt, dst: third-party-licenses.txt }
      - { src: dist-extras/completions/*, dst: completions }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: An analytics database that speaks ClickHouse's SQL and lives in a bucket
    maintainer: The Esker project
    license: Apache-2.0
    section: database
    dependencies: [passwd]
    recommends: [ca-certificates]
    contents:
      - { src: deploy/packages/esker.service, dst: /usr/lib/systemd/system/esker.service, file_info: { mode: 0644 } }
      - { src: deploy/packages/esker.env, dst: /etc/esker/esker.env, type: config|noreplace, file_info: { mode: 0600 } }
      - { src: LICENSE, dst: /usr/share/doc/esker/copyright }
      - { src: dist-extras/licenses.txt, dst: /usr/share/doc/esker/third-party-licenses.txt }
      - { src: dist-extras/completions/esker.bash, dst: /usr/share/bash-completion/completions/esker }
      - { src: dist-extras/completions/esker.zsh, dst: /usr/share/zsh/vendor-completions/_esker }
      - { src: dist-extras/completions/esker.fish, dst: /usr/share/fish/vendor_completions.d/esker.fish }
    scripts:
      postinstall: deploy/packages/postinst
      preremove: deploy/packages/prerm

changelog:
  disable: true

release:
  disable: true
