#!/usr/bin/env bash
# Fuzzes each libFuzzer target, and leaves in corpus/seeds/ the few inputs that reach all the code
# that any input reached: refresh-seeds.sh SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:?usage: $0 SECONDS [TARGET...]}
shift
(($# > 0)) || set -- case control copy_binary copy_csv copy_text engine page protocol wal
make --no-print-directory asan fuzzers
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for name in "$@"; do
  fuzzer=build/asan/bin/${name}_fuzzer
  seeds=corpus/seeds/$name
  mkdir -p "$seeds" "$scratch/$name"/{new,kept}
  flags=(-verbosity=0 -print_funcs=0 -max_len=8192)
  [[ $name != engine ]] || flags+=(-max_len=65536)
  # A finding ends the script here, with its input in this directory.
  "$fuzzer" "${flags[@]}" -max_total_time="$seconds" "$scratch/$name/new" "$seeds"
  "$fuzzer" "${flags[@]}" -set_cover_merge=1 -use_counters=0 "$scratch/$name"/{kept,new} "$seeds" 2>"$scratch/log" ||
    { cat "$scratch/log" >&2 && exit 1; }
  rm -r "$seeds"
  mv "$scratch/$name/kept" "$seeds"
  du -sh "$seeds"
done
