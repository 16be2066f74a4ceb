#!/usr/bin/env bash
# The states a second of whole campaigns on PostgreSQL, for two builds of unplug side by side, with
# one job each: postgres_campaign_bench.sh UNPLUG OTHER_UNPLUG
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"

"$root/scripts/setup-postgres.sh" 15.20
flags=(fuzz --target postgres --pg-bin "$root/build/tools/postgres-15.20/bin" --seed 1 --jobs 1 --time "${TIME:-5m}" --keep-going --no-shrink)
"$unplug" "${flags[@]}" --out this >/dev/null 2>&1 &
"$release" "${flags[@]}" --out other >/dev/null 2>&1 &
wait

rate() {
  jq '.crash_states / .seconds * 10 | round / 10' "$1/summary.json"
}
echo "$(rate this) states a second against $(rate other): $(ratio "$(rate this)" "$(rate other)") times"
