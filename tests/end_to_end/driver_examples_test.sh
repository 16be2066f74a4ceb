#!/usr/bin/env bash
# Each example driver's control is caught, in a small case. Its safe scenario passes a few runs,
# unless the store has a known bug.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

PATH=$root/build/tools/stores/bin:$PATH
for control in "$root"/examples/drivers/*/control.toml; do
  store=$(dirname "$control")
  expect 1 '"verdict": "failed"' "$release" fuzz "$control" --seed 1 --runs 20 --json
  jq -e '.findings[0].operations <= 8' stdout >/dev/null || fail "$store: the case is large: $(cat stdout)"
  # docs/findings.md has the bugs of some, and they may show this early.
  status=0
  "$release" fuzz "$store/safe.toml" --seed 1 --runs 2 --no-shrink >report 2>&1 || status=$?
  ((status == 0)) || { ((status == 1)) && grep -q "drivers/$(basename "$store")/safe.toml" "$root/docs/findings.md"; } ||
    fail "$store: $(cat report)"
done
