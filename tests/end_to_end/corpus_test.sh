#!/usr/bin/env bash
# Each exhibit's case fails exactly as it was saved, and passes without the exhibit. The cases of our
# own past bugs pass.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

mapfile -t names < <("$unplug" bugs --json | jq -r '.bugs[].name')
expect_equal 41 "${#names[@]}"
for name in "${names[@]}"; do
  saved=$root/corpus/museum/$name.case
  grep -qx "setting bug \"$name\"" "$saved" || fail "$saved is not a case of $name"
  expect 1 "^$(sed -n 's/^finding \([a-z-]*\) .*/\1/p' "$saved")-[0-9a-f]{12}\$" "$unplug" replay "$saved"
  [[ ! -s stderr ]] || fail "$name has drifted; run scripts/refresh-corpus.sh"
  expect 0 '^Nothing found' "$unplug" replay "$saved" --bug none
done

for saved in "$root"/corpus/fixed/*.case; do
  expect 0 '^Nothing found' "$unplug" replay "$saved"
done

for input in "$root"/corpus/fixed/*/*; do
  expect 0 '^Executed' "$(dirname "$unplug")/$(basename "$(dirname "$input")")_fuzzer" "$input"
done
