#!/usr/bin/env bash
# A program's case replays with no recording, and --rerun tests a fix.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

printf '#!/bin/sh\necho ran >> "$UNPLUG_CWD/runs"; echo 1 > t; sync t; mv t f\n' >save
chmod +x save
for judge in --ignore=none '--observe=cat f where' '--check=[ "$(cat where)" = "$PWD" ] && { [ "$UNPLUG_EXITED" = 0 ] || grep 1 f; }'; do
  expect 1 '"case"' "$unplug" run --json --setup 'echo 0 > f; pwd > where' "$judge" -- ./save
  jq '.findings[0] | [.id, .kind, .summary, .seen, .story, .filesystems, .promise, .replay]' stdout >found
  case=$(jq -r '.findings[0].case' stdout)
  rm runs
  expect 1 'judging the saved state again' "$unplug" replay "$case" --json
  jq '.findings[0] | [.id, .kind, .summary, .seen, .story, .filesystems, .promise, .replay]' stdout | cmp - found
  [[ ! -e runs ]] || fail "replay ran the command"
done
grep -q '^  check: \[' stderr

expect 1 'rename t to f: lost' "$unplug" replay "$case" --trace --save-state state
expect_equal 0 "$(cat state/f)"
expect 1 'recording anew' "$unplug" replay "$case" --rerun
echo 'sync .' >>save
expect 1 '^check-failed' "$unplug" replay "$case"
expect 0 'Nothing found' "$unplug" replay "$case" --rerun
expect 1 'no smaller run fails' "$unplug" shrink "$case" -o small.case

edited() {
  sed -e "$3" -e 's/^end .*/end edited/' "$case" >edited.case
  expect "$1" "$2" "$unplug" replay edited.case
}
edited 0 'the saved state passes' 's/^setting check .*/setting check "true"/'
edited 3 'fails with no crash' 's/^setting check .*/setting check "no-such-judge"/'
edited 2 'saved state is damaged' 's/^\(setting states ".\{20\}\)..../\1AAAA/'
edited 2 'do not fit together' 's/^setting last-promise .*/setting last-promise "9"/'
mkdir -p unplug-victim/disk
touch unplug-victim/disk/precious
edited 1 'at another path' "s|^setting disk-path .*|setting disk-path \"$scratch/unplug-victim/disk\"|; s/^setting check .*/setting check \"test \$UNPLUG_EXITED = 0\"/"
[[ -e unplug-victim/disk/precious ]] || fail "a path in a case was used"

expect 1 '"case"' "$unplug" run --json --setup 'head -c 17M /dev/urandom > big' -- sh -c 'echo > f'
case=$(jq -r '.findings[0].case' stdout)
expect 1 '^corrupt' "$unplug" replay "$case"
rm "$case.states"
expect 2 'is missing' "$unplug" replay "$case"

# What was stored in each format version still replays.
expect 1 '^lost-' "$unplug" replay "$root/tests/fixtures/program-v1.case"
expect 1 '^lost-' "$unplug" replay "$root/tests/fixtures/program-v1.case" --rerun
expect 1 '^check-failed-' "$unplug" replay "$root/tests/fixtures/program-v2.case"
