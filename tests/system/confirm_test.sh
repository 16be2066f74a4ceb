#!/usr/bin/env bash
# --confirm gets from a real kernel what it can, and says what it cannot try.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

((EUID == 0)) || skip "mounting an image needs root"

for filesystem in ext4 xfs btrfs; do
  expect 1 '"confirmed": true' "$unplug" run --json --confirm "$filesystem" --setup 'seq 20000 > f' -- gzip f
  result='"confirmed": true'
  [[ $filesystem != ext4 ]] || result='not reproduced on a real ext4, which does not make it impossible'
  expect 1 "$result" "$unplug" run --json --confirm "$filesystem" --setup 'seq 2000 > f' -- sed -i s/1/x/ f
done
expect 1 '^  confirmed: a real ext4' "$unplug" run --confirm ext4 --max-states 50 "$root/examples/sqlite/journal-full.toml"
expect 1 'not confirmed: cannot try .* torn write' "$unplug" run --confirm ext4 --setup 'seq 2000 > f' -- \
  dd if=/dev/zero of=f bs=4096 count=1 conv=notrunc,fsync
! grep -s 'unplug-' /sys/block/loop*/loop/backing_file || fail "a loop device is left"
