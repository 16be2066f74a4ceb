#!/usr/bin/env bash
# Installs these versions of PostgreSQL from conda-forge: setup-postgres.sh VERSION...
# Each goes into build/tools/postgres-VERSION, whose bin directory is for --pg-bin.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -z ${UNPLUG_SKIP_SETUP:-} ]] || exit 0
for version in "$@"; do
  directory=$PWD/build/tools/postgres-$version
  [[ ! -x $directory/bin/postgres ]] || continue
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba to have PostgreSQL $version fetched, or put it into $directory." >&2
    exit 3
  fi
  micromamba create --quiet --yes --prefix "$directory" --override-channels --channel conda-forge "postgresql=$version" >&2
done
