#!/usr/bin/env bash
# Redo of 1 GB of WAL, by the engine and by PostgreSQL 15 after the same load: redo_bench.sh UNPLUG
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=both_servers.sh
source "$(dirname "$0")/both_servers.sh"

rows=8000000
text_rows "$rows" >input
chmod a+r input
for _ in 1 2 3; do
  tell postgres 'create table t (a text)' checkpoint "copy t from '$scratch/input'"
  stop_postgres
  sync -f .
  restart_postgres "${postgres_flags[@]}"
  sed -n 's/.*redo done at .*elapsed: \([0-9.]*\) s/\1/p' pg/log | tail -n 1 >>postgres.seconds
  [[ $(tell postgres 'select count(*) from t' 'drop table t' checkpoint) == "$rows" ]] || fail "PostgreSQL has lost rows"

  tell engine 'create table t (a text)' checkpoint "copy t from '$scratch/input'"
  kill -KILL "${pids[engine]}"
  ended engine 137 2>/dev/null
  sync -f .
  "$(dirname "$unplug")/redo_bench" engine >measured
  read -r time bytes <measured
  echo "$time" >>engine.seconds
  serve engine "${engine_flags[@]}"
  [[ $(tell engine 'select count(*) from t' 'drop table t' checkpoint) == "$rows" ]] || fail "the engine has lost rows"
done
echo "redo of $((bytes >> 20)) MiB of WAL: $(median engine.seconds) s, and $(median postgres.seconds) s for PostgreSQL:" \
  "$(ratio "$(median postgres.seconds)" "$(median engine.seconds)") times as fast"
stop engine
