#!/usr/bin/env bash
# A seed fixes a campaign, whatever the jobs and the build.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
[[ -x $release ]] || skip "there is no release build to compare with; run make"

digest() {
  "$1" fuzz --seed "$2" --runs 200 --jobs "$3" --json | jq -r .digest
}

expected=$(digest "$release" 7 1)
[[ $expected =~ ^[0-9a-f]{16}$ ]] || fail "$expected is no digest"
expect_equal "$expected" "$(digest "$release" 7 1)"
expect_equal "$expected" "$(digest "$release" 7 2)"
expect_equal "$expected" "$(digest "$unplug" 7 2)"
[[ $(digest "$release" 8 2) != "$expected" ]] || fail "another seed has the same digest"
