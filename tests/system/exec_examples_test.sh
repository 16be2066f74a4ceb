#!/usr/bin/env bash
# The suites of examples/exec pass under unplug exec, and with their syncs off they fail only there.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

PATH=$(dirname "$release"):$PATH
examples=$root/examples/exec
export PYTHONDONTWRITEBYTECODE=1 GOCACHE=$scratch/go-cache
go test -c -o redis.test "$examples/redis_test.go"

fresh() { rm -rf data && mkdir data && "$@"; }
switched() { fresh unplug exec --dir data --seed 1 "$@"; }

expect 0 'passed, with 10 power losses' switched -- "$examples/sqlite_test.sh" data full
expect 1 'test.db-wal.*lost' switched --keep none -- "$examples/sqlite_test.sh" data normal
expect 0 passed fresh "$examples/sqlite_test.sh" data normal

for suite in "pytest-3 -q -p no:cacheprovider --basetemp data/pytest $examples/test_redis.py" "env TMPDIR=$PWD/data ./redis.test"; do
  read -ra words <<<"$suite"
  expect 0 'passed, with 20 power losses' switched -- "${words[@]}"
  APPENDFSYNC=everysec expect 1 'appendonly.aof.*lost' switched --keep none -- "${words[@]}"
  APPENDFSYNC=everysec expect 0 'passed|PASS' fresh "${words[@]}"
done

expect 0 'outlived 30 power losses' switched --fs ext4 -- python3 "$examples/etcd_cluster.py" data 30
expect 1 '^FAILED' switched --fs ext4 --keep none -- python3 "$examples/etcd_cluster.py" data 30 --unsafe-no-fsync
