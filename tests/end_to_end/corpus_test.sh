#!/usr/bin/env bash
# Each planted bug's case fails exactly as it was saved, and passes without the planted bug. The inputs on
# which a parser once failed pass.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

mapfile -t names < <("$unplug" bugs --json | jq -r '.bugs[].name')
expect_equal 54 "${#names[@]}"
for name in "${names[@]}"; do
  saved=$root/corpus/museum/$name.case
  grep -qx "setting bug \"$name\"" "$saved" || fail "$saved is not a case of $name"
  expect 1 "^$(sed -n 's/^finding \([a-z-]*\) .*/\1/p' "$saved")-[0-9a-f]{12}\$" "$unplug" replay "$saved"
  [[ ! -s stderr ]] || fail "$name has drifted; run scripts/refresh-corpus.sh"
  expect 0 '^Nothing found' "$unplug" replay "$saved" --bug none
done

for input in "$root"/corpus/fixed/*/*; do
  expect 0 '^Executed' "$helpers/$(basename "$(dirname "$input")")_fuzzer" "$input"
done
