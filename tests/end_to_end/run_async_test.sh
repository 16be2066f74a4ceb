#!/usr/bin/env bash
# unplug run records io_uring and Linux AIO.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

async=$helpers/async_programs
"$async" no-link fixed >/dev/null || skip "this system allows no io_uring"
log=(--setup 'touch log' --check "$has_rows" --schedules 0)

for flaw in no-link no-drain syncs-without-looking promises-without-looking; do
  run 1 'io_uring write, by' "${log[@]}" -- "$async" $flaw
  run 0 'Nothing found' "${log[@]}" -- "$async" $flaw fixed
done
run 1 'AIO write, by' "${log[@]}" -- "$async" aio-syncs-early
run 0 'Nothing found' "${log[@]}" -- "$async" aio-syncs-early fixed
run 1 'io_uring renameat, by' "${old[@]/ f/ log}" -- "$async" renames-beside-sync
run 0 'Nothing found' "${old[@]/ f/ log}" -- "$async" renames-beside-sync fixed

run 0 'Nothing found' "${log[@]}" -- "$async" ignores-failed-sync
run 1 'io_uring fsync of log fails with EIO' "${log[@]}" --faults lose,fsync-error -- "$async" ignores-failed-sync
run 0 'Nothing found' "${log[@]}" --faults lose,fsync-error,io-error -- "$async" ignores-failed-sync fixed

run 0 "^Nothing found.*polling kernel thread was refused, so the program's fallback was tested" "${log[@]}" -- "$async" falls-back fixed
run 3 'hint: io_uring with a polling kernel thread was refused' "${log[@]}" -- "$async" falls-back
run 3 'io_uring cannot be recorded here: .*posts no result' "${log[@]}" -- "$async" no-result
