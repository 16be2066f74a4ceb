#!/usr/bin/env bash
# Installs into build/tools/linters the linters that Debian lacks, from conda-forge. clang-tidy is
# among them, since from version 22 on it leaves the system's headers alone, and so is five times as fast.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/build/tools/linters
if [[ -x $prefix/bin/actionlint && -x $prefix/bin/deno && -x $prefix/bin/clang-tidy ]]; then exit 0; fi
if ! command -v micromamba >/dev/null; then
  echo "The linters need actionlint, deno and clang-tidy 22. Link them into $prefix/bin, or install micromamba to have them fetched." >&2
  exit 3
fi
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
  'actionlint=1.7' 'deno=2' 'clang-tools=22.1' 'clang-22=22.1' >&2
