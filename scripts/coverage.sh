#!/usr/bin/env bash
# Which lines of the engine a plain and a guided campaign reach together: coverage.sh TIME
# Fails below 90%. The lines themselves go to build/coverage/lines.txt.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

bin=build/coverage/bin
# With %c the counters live in the file, so a worker that is killed loses none.
export LLVM_PROFILE_FILE=$scratch/%c%p.profraw
$bin/unplug fuzz --time "$1" --out "$scratch/out" | tail -n 1
$bin/unplug fuzz --time "$1" --out "$scratch/out" --guided | tail -n 1
llvm=$(dirname "$(realpath "$(scripts/find-clang.sh)")")
"$llvm/llvm-profdata" merge -o "$scratch/all.profdata" "$scratch"/*.profraw

mapfile -t sources < <(find engine -name '*.cc' -o -name '*.h' | grep -vE '^engine/(sql/|server/|env/posix_env)')
view=("$bin/unplug" --instr-profile="$scratch/all.profdata" "${sources[@]}")
"$llvm/llvm-cov" show "${view[@]}" >build/coverage/lines.txt
"$llvm/llvm-cov" export --summary-only "${view[@]}" >"$scratch/summary.json"
jq -r '.data[0]
  | (.files | group_by(.filename | split("/")[-2])[]
     | ["engine/" + (.[0].filename | split("/")[-2]),
        (map(.summary.lines.covered) | add), (map(.summary.lines.count) | add)]),
    ["all", .totals.lines.covered, .totals.lines.count]
  | @tsv' "$scratch/summary.json" |
  awk '{ printf "%-18s %5d of %5d lines  %5.1f%%\n", $1, $2, $3, 100 * $2 / $3; share = $2 / $3 }
    END { exit share < 0.9 }'
