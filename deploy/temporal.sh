#!/bin/sh
# Prepares the Temporal server of compose.yaml. Both steps are safe to repeat.
set -eu

migrate() {
  temporal-sql-tool --db "$1" create
  temporal-sql-tool --db "$1" setup-schema -v 0.0
  temporal-sql-tool --db "$1" update-schema --schema-name "postgresql/v12/$2"
}

# A server that has just started takes a moment to answer, and another to serve a new namespace.
retry() {
  for _ in $(seq 60); do
    "$@" && return
    sleep 2
  done
  return 1
}

namespace() {
  temporal operator namespace describe --namespace default >/dev/null ||
    temporal operator namespace create --namespace default --retention 168h
}

case $1 in
schema)
  migrate temporal temporal
  migrate temporal_visibility visibility
  ;;
namespace)
  retry namespace
  retry temporal operator search-attribute create --name SteadyState --type Keyword --name SteadyParent --type Keyword
  ;;
esac
