#!/usr/bin/env bash
# --confirm gets from a real kernel what it can, and says what it cannot try.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

((EUID == 0)) || skip "mounting an image needs root"

for filesystem in ext4 xfs btrfs; do
  expect 1 '"confirmed": true' "$unplug" run --json --confirm "$filesystem" --setup 'seq 20000 > f' -- gzip f
  result='"confirmed": true'
  # There it takes a race.
  [[ $filesystem != ext4 ]] || result='"confirmed": (true|false)'
  expect 1 "$result" "$unplug" run --json --confirm "$filesystem" --setup 'seq 2000 > f' -- sed -i s/1/x/ f
done
expect 1 '^  confirmed: a real ext4' "$unplug" run --confirm ext4 "$root/examples/sqlite/journal-full.toml"
expect 1 'not confirmed: cannot try .* torn within a block' "$unplug" run --confirm ext4 --setup 'seq 2000 > f' -- \
  dd if=/dev/zero of=f bs=4096 count=1 conv=notrunc,fsync

# A write that persists in part, and two that persist out of order.
overwrite='dd if=/dev/zero of=f conv=notrunc status=none'
for filesystem in ext4 xfs; do
  expect 1 'confirmed: a real .* written back early' "$unplug" run --confirm $filesystem --setup 'seq 90000 > f' -- sh -c "$overwrite bs=256k count=1; sync f"
  # shellcheck disable=SC2016
  expect 1 'confirmed: a real .* written back early' "$unplug" run --confirm $filesystem --setup 'seq 9000 > f' \
    --check '[ "$(head -c1 f)" = 1 ] || ! grep -qx 2000 f' -- sh -c "$overwrite bs=4k seek=2 count=1; $overwrite bs=4k count=1; sync f"
done
expect 1 '^  confirmed: a real xfs' "$unplug" run --confirm xfs --setup 'echo old > f' -- sh -c "seq 9 > $scratch/t; mv $scratch/t f; sync ."
! grep -s 'unplug-' /sys/block/loop*/loop/backing_file || fail "a loop device is left"
