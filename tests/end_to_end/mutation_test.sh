#!/usr/bin/env bash
# The mutation script finds sites of each kind, and tells a caught mutant from a survivor.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

[[ -x $release ]] || skip "this needs the release build; run make"
export PYTHONDONTWRITEBYTECODE=1
mutate=$root/scripts/mutate.py

"$mutate" --list >sites
expect_equal 'dirty-mark lock page-lsn re-check sync wal-record' "$(cut -d ' ' -f 1 sites | sort -u | xargs)"

place() {
  awk -v code="$1" 'index($0, code) { print $2 }' sites
}
expect 0 '^1 of 1 mutants were caught' "$mutate" --time 10m "$(place '"wal-flush"')"
# Only another database's WAL in the directory would need this sync.
expect 1 '^SURVIVED' "$mutate" --time 1s "$(place '"create-clean-up"')"
expect 2 'no site' "$mutate" engine/nothing.cc
