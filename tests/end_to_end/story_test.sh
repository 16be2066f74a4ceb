#!/usr/bin/env bash
# What replay --trace tells, and stopping at one of its steps in gdb.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

saved=$root/corpus/museum/torn-page-read.case
expect 1 '^life 1 of' "$unplug" replay "$saved" --trace
cp stdout trace
for told in '^ +[0-9]+  main +create table' 'promise: ' '^the power fails before #' \
  ': torn, .*no sync of its file' '^the recovery that fails' 'redo starts at .*\[engine/recovery/redo.cc:[0-9]+\]' \
  '^  expected: the engine opens'; do
  grep -qE -- "$told" trace || fail "the trace has no /$told/"
done

# A location is the line that made the call.
location=$(sed -n 's/.*(wal-flush) *\[\(.*\)\]/\1/p' trace | head -n 1)
sed -n "${location#*:}p" "$root/${location%:*}" | grep -q '"wal-flush"' || fail "$location is the wrong line"

# The story of a life ends at its crash.
point=$(sed -n 's/^the power fails before #\([0-9]*\).*/\1/p' trace | head -n 1)
expect_equal 0 "$(sed '/^the power fails/q' trace | grep -c " #$point " || true)"

expect 1 '^  seen: ' "$unplug" replay "$root/corpus/museum/commit-before-flush.case"
expect 1 '^  at: engine/storage/fork_file.cc:' "$unplug" replay "$root/corpus/museum/page-before-wal.case"

step=$(awk '/\(wal-flush\)/ { print $1; exit }' trace)
expect 2 'needs a debugger' "$unplug" replay "$saved" --stop-at "$step"
[[ -x $release ]] || skip "this needs the release build too; run make"
expect 0 '^#[0-9]+ .*Flush .*engine/wal/wal.cc' gdb -nx -batch -ex run -ex backtrace \
  --args "$release" replay "$saved" --stop-at "$step"
