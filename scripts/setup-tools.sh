#!/usr/bin/env bash
# Installs into build/tools/linters the linters that Debian lacks, from conda-forge, unless they are on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

PATH=$PATH:$PWD/build/tools/linters/bin
if command -v actionlint >/dev/null && command -v deno >/dev/null; then exit 0; fi
if ! command -v micromamba >/dev/null; then
  echo "The linters need actionlint and deno. Put them on the PATH, or install micromamba to have them fetched." >&2
  exit 3
fi
micromamba create --quiet --yes --prefix "$PWD/build/tools/linters" --override-channels --channel conda-forge 'actionlint=1.7' 'deno=2' >&2
