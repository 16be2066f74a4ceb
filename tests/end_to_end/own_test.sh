#!/usr/bin/env bash
# unplug passes its own test: the engine on a real disk, and a campaign's directory.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

[[ -x $release ]] || skip "a judge needs the release build; run make"
PATH=$(dirname "$release"):$PATH

expect 0 'Nothing found' unplug run "$root/examples/unplug/engine.toml" --seed 1 --max-states 300
! grep warning stderr || fail "the engine's judge is weak"
expect 0 'Nothing found' unplug run "$root/examples/unplug/campaign.toml" --seed 1 --max-states 300
! grep warning stderr || fail "the campaign's judge is weak"

# Their judges can fail: the same programs, with syncs that do nothing.
echo 'extern "C" int fsync(int) { return 0; } extern "C" int fdatasync(int) { return 0; }' >lazy.cc
g++ -shared -fPIC lazy.cc -o lazy.so
for scenario in engine server campaign; do
  LD_PRELOAD=$scratch/lazy.so expect 1 '^check-failed' unplug run "$root/examples/unplug/$scenario.toml" --seed 1
done
