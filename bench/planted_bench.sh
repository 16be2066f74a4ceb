#!/usr/bin/env bash
# The time to each planted bug over five fresh seeds, and the guided search on the eight slowest:
# planted_bench.sh UNPLUG
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"

first_seed=${SEED:-$RANDOM}

# hunt BUG FLAG...: the seconds to its finding with each seed, on two cores.
hunt() {
  for seed in $(seq "$first_seed" $((first_seed + 4))); do
    rm -rf out
    "$unplug" fuzz --bug "$@" --seed "$seed" --time 10m --jobs 2 --no-shrink --json --out out 2>/dev/null >summary || true
    jq -e 'select(.findings != []).seconds' summary || fail "$1 was not found"
  done
}

total() {
  cat "$@" | awk '{ sum += $1 } END { print sum }'
}

echo "seconds to each planted bug with the seeds from $first_seed on: the median, and the most"
for bug in $("$unplug" bugs | cut -d ' ' -f 1); do
  hunt "$bug" >"$bug.plain"
  printf '%-30s %6.2f %6.2f\n' "$bug" "$(median "$bug.plain")" "$(sort -g "$bug.plain" | tail -n 1)"
done | sort -gr -k 2 | tee table

# With other seeds, since those above have chosen the bugs for being slow.
first_seed=$((first_seed + 5))
for bug in $(head -n 8 table | cut -d ' ' -f 1); do
  hunt "$bug" >>plain
  hunt "$bug" --guided >>guided
done
echo "the eight slowest, five seeds each: $(total plain) s plain and $(total guided) s guided, from no corpus:" \
  "$(ratio "$(total guided)" "$(total plain)") times as long"
