#!/usr/bin/env bash
# The mutation script finds sites of each kind, and tells a caught mutant from a survivor.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

[[ -x $release ]] || skip "this needs the release build; run make"
export PYTHONDONTWRITEBYTECODE=1
mutate=$root/scripts/mutate.py

"$mutate" --list >sites
expect_equal 'bound dirty-mark early-read lock page-lsn re-check swap sync term wal-record' "$(cut -d ' ' -f 1 sites | sort -u | xargs)"

for half in tuning unseen; do "$mutate" --list --half $half; done | sort | cmp - <(sort sites)

place() {
  awk -v code="$1" '$1 == "sync" && index($0, code) { print $2 }' sites
}
expect 0 '^1 of 1 mutants were caught' "$mutate" --kind sync --time 10m "$(place '"wal-flush"')"
# Only another database's WAL in the directory would need this sync.
expect 1 '^SURVIVED' "$mutate" --kind sync --time 1s "$(place '"create-clean-up"')"
expect 2 'no site' "$mutate" engine/nothing.cc
