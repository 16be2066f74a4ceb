#!/usr/bin/env bash
# The sanitizer build beside the release build: search_bench.sh SANITIZED RELEASE
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"

# In turns, so that a change in the machine's speed meets both alike.
for _ in 1 2 3; do
  seconds "$release" fuzz --seed 1 --runs 100 --jobs 1 >>release.seconds 2>/dev/null
  seconds "$unplug" fuzz --seed 1 --runs 100 --jobs 1 >>sanitized.seconds 2>/dev/null
done
echo "the same 100 runs: $(median release.seconds) s, and $(median sanitized.seconds) s with the sanitizers:" \
  "$(ratio "$(median sanitized.seconds)" "$(median release.seconds)") times as long"
