#!/usr/bin/env bash
# What unplug init writes runs at once, has its planted bug found, and passes with that fixed.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

command -v node >/dev/null || skip "nodejs is missing; run scripts/setup.sh test"
for language in python node cpp; do
  expect 0 "fuzz 'a $language/scenario.toml'" "$unplug" init "$language" "a $language"
  expect 1 '^(recovery-failed|lost-commit)' "$unplug" fuzz "a $language/scenario.toml" --seed 1 --runs 20 --no-shrink
  sed -Ei '/The planted bug/{n;s,(#|//) ,,}' "a $language"/driver.*
  expect 0 '^Nothing found' "$unplug" fuzz "a $language/scenario.toml" --seed 1 --runs 2
done

# A stored case still replays. Its scenario's directory is gone, so it takes the current one.
(cd 'a python' && expect 1 '^recovery-failed-' "$unplug" replay "$root/tests/fixtures/driver-v2.case")

before=$(fingerprint 'a node')
expect 2 'is there already' "$unplug" init python 'a node'
expect_equal "$before" "$(fingerprint 'a node')"
expect 2 'choose from: python, node, cpp' "$unplug" init cobol other
[[ ! -e other ]]
