#!/usr/bin/env bash
# What a crash state costs behind a driver, beside that driver alone: driver_bench.sh UNPLUG
# The bare driver does what the judge asks of it, on a store that a run of the usual size has left.
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=figures.sh
source "$root/bench/figures.sh"

driver=$(dirname "$release")/sqlite_driver
sed "s|^driver = .*|driver = ['$driver']|" "$root/examples/drivers/sqlite/safe.toml" >sqlite.toml
taskset -c 0 "$release" fuzz sqlite.toml --seed 1 --runs "${RUNS:-150}" --jobs 1 --json >summary.json 2>report || fail "$(cat report)"
read -r states total < <(jq -r '"\(.crash_states) \(.seconds)"' summary.json)

mkdir store && cd store
export UNPLUG_KNOB_SYNCHRONOUS=off UNPLUG_KNOB_JOURNAL_MODE=delete
jq -nc '{id: 1, op: "write", changes: ([range(100) | {key: "k\(.)", value: ("x" * 1000)}] | from_entries)}' | "$driver" >/dev/null
printf '%s\n' '{"id":1,"op":"read"}' '{"id":2,"op":"write","changes":{"new":"1"}}' '{"id":3,"op":"read"}' >../requests
# shellcheck disable=SC2016  # for the inner shell
bare=$(seconds taskset -c 0 sh -c 'for _ in $(seq 1000); do "$0" <../requests; done' "$driver")

milliseconds=$(ratio "$(ratio "$total" 0.001)" "$states")
echo "a campaign: $(ratio "$states" "$total") states a second, or $milliseconds ms each, with its recording"
echo "the bare driver: $bare ms for 100 rows of 1,000 bytes, with no syncs; a state costs $(ratio "$milliseconds" "$bare") times that"
