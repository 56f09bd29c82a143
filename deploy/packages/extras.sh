#!/usr/bin/env bash
# Writes what a package holds beside the binary into dist-extras/: shell completion, and the licences of what is linked in.
set -euo pipefail
cd "$(dirname "$0")/../.."
export CGO_ENABLED=0

mkdir -p dist-extras/completions
go build -trimpath -o dist-extras/esker ./cmd/esker
for shell in bash zsh fish; do
  dist-extras/esker completion "$shell" >"dist-extras/completions/esker.$shell"
done

modules() {
  echo "Go $(go env GOROOT)"
  for system in linux darwin; do
    GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/esker
  done | sort -u
}

{
  modules | while read -r name folder; do
    files=$(find "$folder/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) ! -name '*.go' | sort)
    if [[ -z $files ]]; then
      echo "$name has no licence file" >&2
      exit 1
    fi
    printf '==== %s\n\n' "$name"
    while read -r file; do
      cat "$file"
      echo
    done <<<"$files"
  done
  cat internal/console/assets/licenses.txt
} >dist-extras/licenses.txt
