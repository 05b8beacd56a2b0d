#!/bin/sh
# Adds the random secrets that FILE (default: .env) lacks. It changes none that is there.
# Compose reads .env by itself; docs/deploying.md shows how to give it to Kubernetes.
set -eu
file=${1:-.env}
umask 077
touch "$file"
# Or the first name would join an unfinished last line.
[ -z "$(tail -c 1 "$file")" ] || echo >> "$file"
for name in ROOTWARD_TOKEN ROOTWARD_INGEST_TOKEN ROOTWARD_REPAIR_APPROVAL_KEY \
  METRICS_TOKEN GRAFANA_PASSWORD; do
  if ! grep -q "^$name=" "$file"; then
    secret=$(od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n')
    echo "$name=$secret" >> "$file"
    echo "added $name to $file" >&2
  fi
done
