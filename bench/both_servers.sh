# shellcheck shell=bash
# Sourced by the benchmarks that give the engine and PostgreSQL 15 the same work. Each has 128 MB of
# buffers, syncs its WAL at each commit, logs page images, and takes no checkpoint by itself.
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=../tests/support/server.sh
source "$root/tests/support/server.sh"
# shellcheck source=../tests/support/postgres.sh
source "$root/tests/support/postgres.sh"

engine_flags=(--set shared_buffers=128MB --set max_wal_size=8GB --set wal_keep_size=0)
# With min_wal_size it reuses its old WAL segments, as the engine does.
postgres_flags=(-c shared_buffers=128MB -c wal_buffers=16MB -c max_wal_size=8GB -c min_wal_size=1GB -c checkpoint_timeout=1d -c autovacuum=off)
serve engine "${engine_flags[@]}"
start_postgres "$clients" "${postgres_flags[@]}"

# on engine|postgres psql|pgbench [FLAG]...
on() {
  if [[ $1 == engine ]]; then
    PGHOST=127.0.0.1 PGPORT=${ports[engine]} "$clients/$2" "${@:3}"
  else
    PGHOST=$scratch/pg PGUSER=test PGDATABASE=postgres "$clients/$2" "${@:3}"
  fi
}

# tell engine|postgres STATEMENT...
tell() {
  printf '%s;\n' "${@:2}" | on "$1" psql -XAtq -v ON_ERROR_STOP=1
}

# The bytes of WAL that the engine has written so far.
engine_wal_bytes() {
  tell engine "select value from unplug_stat_activity where name = 'wal_bytes'"
}
