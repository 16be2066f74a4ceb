#!/usr/bin/env bash
# unplug run finds races by stalling tasks at their file calls.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

for race in sync-races-rotation checkpoint-races-write rename-races-sync; do
  run 0 'exhaustive' --check "$has_rows" --schedules 0 --max-states 5000 --faults lose -- "$deep" $race fixed
  run 1 'is slow (before|after) #' --check "$has_rows" --max-states 1000000 --time 10m -- "$deep" $race
  expect 1 'is slow' "$unplug" replay "$(last_case)"
  run 0 'through 20 further schedules' --check "$has_rows" --schedules 20 --max-states 5000 --faults lose -- "$deep" $race fixed
  holds '.exhaustive == false and .recordings.schedules == 20'
done

# A script whose commands take turns has one schedule.
run 0 'exhaustive' --setup 'touch log' --check "$has_rows" -- sh -c 'echo row >> log; sync log; echo row'
run 2 '--schedules needs --check' --schedules 5 -- true
