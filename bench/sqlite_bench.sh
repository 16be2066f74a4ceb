#!/usr/bin/env bash
# SQLite through the library's adapter, beside `unplug run`: sqlite_bench.sh UNPLUG
# For each setting it prints both verdicts, and for a safe one both rates on one core. It fails if
# the verdicts differ. STATES and UNPLUG_RUNS set the length of the two searches, and PROFILE the
# file system.
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"

states=${STATES:-3000}
profile=${PROFILE:-posix}
examples=$root/examples/sqlite
export UNPLUG_SEED=1 UNPLUG_RUNS=${UNPLUG_RUNS:-200}

# Each of these two prints `passes` or `fails`, the crash states and the seconds.
by_adapter() {
  "$(dirname "$release")/sqlite_property_bench" "$profile" "$@" 2>report || fail "$(cat report)"
}
by_run() {
  local status=0
  # The shell would print the journal mode, and so promise it.
  "$release" run --json --jobs 1 --seed 1 --fs "$profile" --max-states "$states" ${3:+--allow-loss} --promise 'ted$' \
    --setup "sqlite3 -cmd 'pragma journal_mode=$1' db <'$examples/table.sql'" \
    --observe "sqlite3 db 'pragma integrity_check' 'select * from t'" \
    -- sqlite3 -cmd "pragma synchronous=$2" -cmd "pragma journal_mode=$1" db \
    <"$examples/commits.sql" >summary.json 2>report || status=$?
  ((status <= 1)) || fail "$(cat report)"
  jq -r '"\(if .findings == [] then "passes" else "fails" end) \(.crash_states) \(.seconds)"' summary.json
}

# verdict WAY JOURNAL-MODE SYNCHRONOUS: prints safe and the states a second, or loses, or corrupts.
verdict() {
  local result
  result=$("$@")
  if [[ $result == passes* ]]; then
    awk '{ printf "safe %d\n", $2 / $3 }' <<<"$result"
  else
    result=$("$@" allow-loss)
    [[ $result == passes* ]] && echo loses || echo corrupts
  fi
}

differences=0
printf '%-9s %-12s %-9s %-11s %s\n' journal synchronous adapter 'unplug run' 'states a second'
for mode in delete truncate persist wal memory off; do
  for synchronous in off normal full extra; do
    ours=$(verdict by_adapter "$mode" "$synchronous")
    theirs=$(verdict by_run "$mode" "$synchronous")
    rates=''
    if [[ $ours == safe* && $theirs == safe* ]]; then
      rates="${ours#* } and ${theirs#* }: $((${ours#* } / ${theirs#* })) times"
    fi
    printf '%-9s %-12s %-9s %-11s %s\n' "$mode" "$synchronous" "${ours% *}" "${theirs% *}" "$rates"
    [[ ${ours% *} == "${theirs% *}" ]] || differences=$((differences + 1))
  done
done
((differences == 0)) || fail "$differences verdicts differ"
