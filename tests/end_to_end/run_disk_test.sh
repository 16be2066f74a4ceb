#!/usr/bin/env bash
# unplug run with errors that last, damage that must be noticed, and several disks.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

errors=(--faults 'lose,io-error' --max-states 2000)
for twin in '' fixed; do
  finds() { if [[ -z $twin ]]; then run 1 "$@"; else run 0 'Nothing found' "${@:2}" $twin; fi; }
  finds 'read of log is short, and a read of the next byte fails' "${errors[@]}" --setup 'seq 1000 1999 > log; touch table' \
    --check '[ "$(cat table log | sort -u | wc -l)" = 1000 ]' -- "$deep" stops-at-short-read
  finds 'write of log is short, and the disk is full for a while' "${errors[@]}" --setup 'touch log' \
    --check 'while read -r m; do grep -qxE "$m{1999}" log || exit 1; done < "$UNPLUG_ACKS"' -- "$deep" goes-on-when-full
  finds 'as do (the next 2|further) such calls|disk is full' "${errors[@]}" --setup 'touch log' --check "$has_rows" -- "$deep" gives-up-quietly
  finds 'possible on: posix$' "${errors[@]}" --setup 'touch log' --check "$has_rows" -- "$deep" ignores-interruption
done
run 0 'Nothing found' "${errors[@]}" --fs ext4 --setup 'touch log' --check "$has_rows" -- "$deep" ignores-interruption

# Each error gets its turn, however many other states there are.
run 0 'Nothing found' --faults lose,tear,truncate,io-error --max-states 1500 --setup 'touch log' \
  --check 'while read -r m; do grep -qxE "$m{1999}" log || exit 1; done < "$UNPLUG_ACKS"' -- "$deep" goes-on-when-full fixed
holds '.branches.count == .branches.possible and .branches.count > 30'

# This judge fails if the data is wrong and the checksum does not say so.
summed='sha1sum -c --status sum || exit 0; seq 1000 | cmp -s - f || { ! test -s f && ! test -s "$UNPLUG_ACKS"; }'
store=(--faults 'lose,rot' --setup ': > f; sha1sum f > sum' -- sh -c 'seq 1000 > t; sync t; mv t f; sha1sum f > t; sync t; mv t sum; sync .; echo saved')
trusting='seq 1000 | cmp -s - f || { ! test -s f && ! test -s "$UNPLUG_ACKS"; }'
run 0 '[0-9]+ failed the judge, which is a finding only with --must-detect' --check "$trusting" "${store[@]}"
holds '.lying_disk.refused == 0 and .lying_disk["failed-judge"] > 0'
run 1 'does not report damage' --must-detect --check "$trusting" "${store[@]}"
holds '.findings[0].kind == "silent-damage"'
expect 1 'silent-damage' "$unplug" replay "$(last_case)"
run 0 'Nothing found' --must-detect --check "test -e sum || exit 1; $summed" "${store[@]}"
run 1 'silent-damage' --must-detect --observe 'cat f' "${store[@]}"
run 2 '--must-detect needs a disk that lies' --must-detect --check : -- true
run 2 '--must-detect needs --check or --observe' --must-detect --faults all -- true

# On one ext4, the sync of "current" would take the new log's name along.
logs=(--fs ext4 --disk logs --setup 'printf 1 > current; touch "$UNPLUG_DISK_LOGS/1"' --check 'test -e "$UNPLUG_DISK_LOGS/$(cat current)"')
switch() { echo ": > \"\$UNPLUG_DISK_LOGS/2\"; $1; printf 2 > t; sync t; mv t current; sync ."; }
run 1 'create logs/2: lost' "${logs[@]}" -- sh -c "$(switch :)"
expect 1 'create logs/2: lost' "$unplug" replay "$(last_case)"
run 1 'create logs/2: lost' "${logs[@]}" -- sh -c "$(switch 'sync -f .')"
run 1 'fix: fsync the directory logs .*' "${logs[@]}" --suggest -- sh -c "$(switch :)"
holds '.findings[0].fix.verified'
for cure in 'sync "$UNPLUG_DISK_LOGS"' 'sync -f "$UNPLUG_DISK_LOGS"'; do
  run 0 'Nothing found' "${logs[@]}" -- sh -c "$(switch "$cure")"
done
run 3 'Invalid cross-device link' "${logs[@]}" -- sh -c 'ln current "$UNPLUG_DISK_LOGS/x"'
run 3 'the judge cannot fail' --disk logs --check : -- touch f
run 0 'Nothing found' --disk logs --ignore ./f -- sh -c 'echo 1 > f; : > g; sync .'
for name in 2nd a-b ../x main; do run 2 '--disk (takes|needs) a name' --disk $name -- true; done
run 2 'is taken' --disk a --disk A -- true
