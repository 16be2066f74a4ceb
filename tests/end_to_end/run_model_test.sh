#!/usr/bin/env bash
# An unsafe program fails and its safe twin passes, wherever the disk model has a rule.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

# twins NAME FLAG...
twins() {
  run 1 '^1 finding' "${@:2}" -- "$faulty" "$1"
  run 0 '^Nothing found' "${@:2}" -- "$faulty" "$1" fixed
}
# scripts UNSAFE SAFE FLAG...
scripts() {
  run 1 '^1 finding' "${@:3}" -- sh -c "$1"
  run 0 '^Nothing found' "${@:3}" -- sh -c "$2"
}

# What comes from outside is as unsynced as it was.
scripts 't=$(mktemp); seq 2000 > $t; mv $t f; sync .' 't=$(mktemp); seq 2000 > $t; sync $t; mv $t f; sync .' "${old[@]}"
scripts 't=$(mktemp); seq 9 > $t; sync $t; seq 9 >> $t; mv $t f; sync .' 't=$(mktemp); seq 9 > $t; sync -f $t; mv $t f; sync .' "${old[@]}"
scripts 't=$(mktemp -d); seq 9 > $t/g; sync $t/g; mv $t d; sync .' 't=$(mktemp -d); seq 9 > $t/g; sync $t/g $t; mv $t d; sync .'

# Modes, attributes, times and directories.
scripts 'echo new > t; sync t; mv t f; chmod 755 f; sync f .' 'echo new > t; chmod 755 t; sync t; mv t f; sync .' \
  --setup 'echo old > f; chmod 755 f' --check 'test -x f'
twins mode-after-sync --setup 'echo old > f; chmod 644 f' --check '[ "$(stat -c %a f)" = 644 ]'
run 0 '^Nothing found' --fs xfs --setup 'echo old > f; chmod 644 f' --check '[ "$(stat -c %a f)" = 644 ]' -- "$faulty" mode-after-sync
twins tag-after-rename --check "[ \$UNPLUG_EXITED = 0 -o -e object ] && $faulty check-tag"
is_fresh='[ $UNPLUG_EXITED = 0 ] || [ stamp -nt source ]'
for many in 1 100; do
  scripts 'touch stamp' 'touch stamp; sync stamp' --setup "touch -d 2001-01-01 stamp \$(seq $many); touch -d 2002-01-01 source" --check "$is_fresh"
done
run 1 'set the time of stamp: lost' --setup 'touch -d 2001-01-01 stamp; touch -d 2002-01-01 source' --check "$is_fresh" -- touch stamp
expect 1 '^check-failed' "$unplug" replay "$(jq -r '.findings[0].case' unplug-out/summary.json)" --save-state state
expect_equal 2001 "$(date -r state/stamp +%Y)"
scripts 'echo same 1<> stamp' 'echo same 1<> stamp; sync stamp' --setup 'echo same > stamp; touch -d 2001-01-01 stamp; touch -d 2002-01-01 source' --check "$is_fresh"
scripts 'mkdir next' 'mkdir next; sync .' "${old[@]}"
scripts 'rm f' 'rm f; sync .' --setup 'echo | tee f g'

# Mappings and flags.
twins page-before-log --setup 'head -c 2M /dev/zero > data; printf o > log' \
  --check '[ -s log ] && { [ "$(head -c1 data)" != N ] || [ "$(cat log)" = N ]; }'
for name in msync-part msync-nothing msync-read-only; do
  twins $name --max-states 40 --setup 'head -c 1M /dev/zero > f' --check '[ $UNPLUG_EXITED = 0 ] || [ $(tr -cd N < f | wc -c) = 1048576 ]'
done
twins flagged-file "${old[@]}"

# The floor reaches the one write in 2,000 that is not synced.
expect 1 'the line "11234"' "$unplug" run --setup 'echo start > f' -- "$faulty" one-unsynced
run 0 '^Nothing found' --max-states 4100 --setup 'echo start > f' -- "$faulty" one-unsynced fixed

# ext4 starts to write a file at its rename, unless its blocks are reserved, or it is an exchange.
whole=(--fs ext4 "${old[@]}" --check 'grep -qa "old\|NNN" f')
for name in preallocate-rename exchange; do
  run 1 '^1 finding' "${whole[@]}" -- "$faulty" $name
  ! grep -q 'narrow window' stdout || fail "$name is called narrow"
  run 0 '^Nothing found' "${whole[@]}" -- "$faulty" $name fixed
done
run 1 'on ext4 this takes a narrow window' "${whole[@]}" -- sh -c 'echo NNN > t; mv t f'

# These are safe on the file system named, and on no other rules.
only_on() {
  run 0 '^Nothing found' --fs "$1" "${@:2}"
  run 1 '^1 finding' "${@:2}"
  holds ".findings[0].filesystems | index(\"$1\") | not"
}
only_on ext4 --setup 'seq 5000 > f' -- sh -c 'truncate -s 0 f && sync f'
only_on xfs --setup 'mkdir queue done; echo x > queue/job' -- sh -c 'mv queue/job done/job; sync queue'
only_on ext4 --setup 'echo x > a; : > log' --check '[ -e log ] && { ! grep -q moved log || [ -e b ]; }' \
  -- sh -c 'mv a b; echo moved >> log; sync log'

# A part of an append harms nothing that was promised.
appends=(--setup 'seq 9 > log' -- sh -c 'seq 2000 >> log; sync log')
run 1 '^partial-' --keep-going "${appends[@]}"
holds '.findings | all(.kind == "partial")'
run 0 '^Nothing found' --allow-partial "${appends[@]}"
run 1 '^corrupt-' --allow-partial --setup 'seq 9 > log' -- sh -c 'seq 2000 >> log; echo saved; sync log'
