#!/usr/bin/env bash
# Each example driver's control is caught, in a small case, and its safe scenario passes a few runs.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

for store in "$root"/examples/drivers/*/; do
  expect 1 '"verdict": "failed"' "$release" fuzz "$store/control.toml" --seed 1 --runs 20 --json
  jq -e '.findings[0].operations <= 8' stdout >/dev/null || fail "$store: the case is large: $(cat stdout)"
  expect 0 '^Nothing found' "$release" fuzz "$store/safe.toml" --seed 1 --runs 2
done
