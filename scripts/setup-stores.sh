#!/usr/bin/env bash
# Installs the stores of the examples that Debian lacks, from conda-forge, into build/tools/stores/bin.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/build/tools/stores
[[ -z ${UNPLUG_SKIP_SETUP:-} && ! -x $prefix/bin/mongod ]] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "Install micromamba to have MongoDB fetched, or link mongod into $prefix/bin." >&2
  exit 3
fi
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge mongodb=8 >&2
