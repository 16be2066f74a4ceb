#!/usr/bin/env bash
# A full disk gives a clear error and loses nothing.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
((EUID == 0)) || skip "mounting a small file system needs root"

mkdir disk
unmount() {
  umount "$scratch/disk"
}
mount -t tmpfs -o size=1m unplug-test disk
cleanups+=(unmount)

rows() {
  seq "$1" | sed "s/\$/\t$(printf %0200d 0)/"
}
rows 1000 >small
rows 200000 >large

# Room for no WAL segment at all.
expect 3 'could not write "disk/db/wal/new": No space left' sql disk/db -c 'create table t (a int, b text)'

# With the physical log, it takes some room to go on.
mount -o remount,size=20m disk
sql disk/logged --set physical_log=on -c 'create table t (a int, b text)' -c 'copy t from stdin' <small
expect 1 '53100: ' sql disk/logged --set physical_log=on --set shared_buffers=1MB -c "copy t from 'large'"
mount -o remount,size=60m disk
expect_equal 1000 "$(sql disk/logged -c 'vacuum t' -c 'select count(*) from t')"
rm -r disk/logged

# The sizes make the table, or else the WAL, the first to run out.
for megabytes in 20 28 33 44; do
  rm -rf disk/db
  mount -o "remount,size=${megabytes}m" disk
  sql disk/db -c 'create table t (a int, b text)' -c 'copy t from stdin' <small
  for _ in 1 2; do
    expect 1 '53100: could not (write|extend) "disk/db/.*No space left' sql disk/db -c "copy t from 'large'"
    expect 0 '^ok: tables 1, rows 1000,' "$unplug" engine check disk/db
    expect_equal 1000 "$(sql disk/db -c 'select count(*) from t')"
  done

  mount -o remount,size=200m disk
  expect_equal 201000 "$(sql disk/db -c "copy t from 'large'" -c 'select count(*) from t')"
done

# unplug run cannot tell what a program would have done with more room.
rm -r disk/db
mount -o remount,size=4m disk
expect 3 '^No verdict: .*space' env "TMPDIR=$scratch/disk" "$unplug" run --setup 'echo old > f' \
  -- sh -c 'head -c 9M /dev/zero > t || rm t; echo new > t; sync t; mv t f; sync .'
expect_equal '' "$(ls -A disk)"
