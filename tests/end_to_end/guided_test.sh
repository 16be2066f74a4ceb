#!/usr/bin/env bash
# unplug fuzz --guided, and the libFuzzer programs by themselves.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

bin=$helpers
[[ -x $release ]] || skip "this needs the release build too; run make"

# The release build finds the sanitizer build's fuzzer. A corpus may hold anything.
mkdir ./-corpus
echo mine >./-corpus/notes.txt
guided=(fuzz --guided --runs 25 --jobs 1 --seed 1 --faults 'lose,tear' --ops 'insert,vacuum' --json)
"$release" "${guided[@]}" --corpus=-corpus >first.json
jq -e '.runs == 25 and .crash_states > 0 and .findings == [] and .faults.kill == 0
  and .operations.insert > 0 and .operations.copy == null' first.json
expect_equal mine "$(cat ./-corpus/notes.txt)"
inputs=(./-corpus/[0-9a-f]*)
expect 0 '^Nothing found' "$release" replay "${inputs[0]}"
[[ ! -s stderr ]] || fail "an input has no digest, so it cannot drift"

"$release" fuzz --runs 1 --json >plain.json
expect_equal "$(jq -c keys plain.json)" "$(jq -c keys first.json)"

expect 1 wal-rule "$release" fuzz --guided --runs 100 --jobs 1 --seed 1 --bug page-before-wal --json
expect 1 '^wal-rule' sh -c "$(jq -r '.findings[0].replay' stdout)"
[[ ! -s stderr ]] || fail "the case has drifted"
expect 0 'found: wal-rule' "$release" bugs --hunt page-before-wal --guided --runs 100 --jobs 1 --seed 1

expect 2 'needs --guided' "$release" fuzz --corpus somewhere
expect 2 'is none' "$release" fuzz --guided --corpus somewhere --corpus missing
mkdir alone
cp "$release" alone/unplug
expect 3 'make asan' alone/unplug fuzz --guided
cp "$(dirname "$release")/engine_guide" alone/
expect 3 'engine_fuzzer.*make asan' alone/unplug fuzz --guided
# Each new input goes to the program with the sanitizers, before the campaign ends.
printf '#!/bin/sh\necho broken >&2\n' >alone/engine_fuzzer
chmod +x alone/engine_fuzzer
expect 3 '^broken' alone/unplug fuzz --guided --runs 10 --jobs 1

# By itself the fuzzer aborts at a finding, and what it saves is a case.
expect 77 '^wal-rule' env UNPLUG_BUG=page-before-wal "$bin/engine_fuzzer" -runs=200 -seed=1 -max_len=65536
expect 1 '^wal-rule' "$release" replay crash-* --bug page-before-wal

(($(du -sk "$root/corpus" | cut -f 1) < 5000)) || fail "the corpus is over 5 MB"
for fuzzer in "$bin"/*_fuzzer; do
  seeds=$root/corpus/seeds/$(basename "$fuzzer" _fuzzer)
  expect 0 'seed corpus: files: [1-9]' "$fuzzer" -runs=0 -max_len=65536 "$seeds"
done
