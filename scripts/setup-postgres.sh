#!/usr/bin/env bash
# Installs these versions of PostgreSQL: setup-postgres.sh VERSION...
# One that apt offers is unpacked from there, and any other comes from conda-forge.
# Each goes into build/tools/postgres-VERSION, whose bin directory is for --pg-bin.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -z ${UNPLUG_SKIP_SETUP:-} ]] || exit 0
for version in "$@"; do
  directory=$PWD/build/tools/postgres-$version
  [[ ! -x $directory/bin/postgres ]] || continue
  offered=$(apt-cache madison "postgresql-${version%%.*}" 2>/dev/null | awk -v start="$version-" 'index($3, start) == 1 { print $3; exit }' || true)
  if [[ -n $offered ]]; then
    mkdir -p "$directory"
    (cd "$directory" && apt-get download -qq "postgresql-${version%%.*}=$offered" "postgresql-client-${version%%.*}=$offered") >&2
    for package in "$directory"/*.deb; do dpkg-deb --extract "$package" "$directory"; done
    rm "$directory"/*.deb
    ln -s "usr/lib/postgresql/${version%%.*}/bin" "$directory/bin"
    continue
  fi
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba to have PostgreSQL $version fetched, or put it into $directory." >&2
    exit 3
  fi
  micromamba create --quiet --yes --prefix "$directory" --override-channels --channel conda-forge "postgresql=$version" >&2
done
