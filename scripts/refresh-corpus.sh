#!/usr/bin/env bash
# Hunts anew each planted bug whose case in corpus/museum/ is missing, or no longer replays exactly.
set -euo pipefail
cd "$(dirname "$0")/.."

make --no-print-directory release
unplug=build/release/bin/unplug
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

mkdir -p corpus/museum
for name in $("$unplug" bugs | cut -d ' ' -f 1); do
  saved=corpus/museum/$name.case
  status=0
  # An exact replay has nothing to say on standard error.
  "$unplug" replay "$saved" >/dev/null 2>"$out/notes" || status=$?
  if ((status == 1)) && [[ ! -s $out/notes ]]; then continue; fi
  "$unplug" bugs --hunt "$name" --time 10m --out "$out"
  "$unplug" shrink "$out/cases/$name.case" --time 20s -o "$saved" >/dev/null || (($? == 1))
done
