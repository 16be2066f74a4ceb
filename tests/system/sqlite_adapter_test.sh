#!/usr/bin/env bash
# SQLite's adapter and `unplug run` agree on each journal mode and sync setting.
STATES=600 UNPLUG_RUNS=100 exec "$(dirname "$0")/../../bench/sqlite_bench.sh" "$@"
