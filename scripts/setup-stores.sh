#!/usr/bin/env bash
# Installs the stores of the examples that Debian lacks, or has in an old version. Those from
# conda-forge go into build/tools/stores, and those from npm into examples/drivers/node_modules.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -z ${UNPLUG_SKIP_SETUP:-} ]] || exit 0
scripts/setup.sh test examples

prefix=$PWD/build/tools/stores
packages=(libsqlite=3.54.1 mongodb=8.3.7 rocksdb=11.8.1 valkey-server=9.1.0
  nodejs=24 python=3.12 jpype1 plyvel pymongo pymysql python-lmdb redis-py)
if [[ $(cat "$prefix/packages" 2>/dev/null) != "${packages[*]}" ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, to have these fetched from conda-forge: ${packages[*]}" >&2
    exit 3
  fi
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
  echo "${packages[*]}" >"$prefix/packages"
fi

cd examples/drivers
PATH=$prefix/bin:$PATH
npm ls >/dev/null 2>&1 || npm install --no-audit --no-fund --no-package-lock >&2
