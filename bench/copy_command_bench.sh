#!/usr/bin/env bash
# One whole command that loads text, with no disk in the way: copy_command_bench.sh UNPLUG
# The engine's command opens its directory, and writes every page before it ends. psql only waits
# for the commit of a server that is running.
export TMPDIR=/dev/shm
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=both_servers.sh
source "$(dirname "$0")/both_servers.sh"

# compare TITLE COLUMNS FILE
compare() {
  rm -f ./*.seconds
  for _ in 1 2 3 4 5; do
    tell postgres "create table t ($2)" checkpoint
    seconds tell postgres "copy t from '$scratch/$3'" >>postgres.seconds
    tell postgres 'drop table t' checkpoint
    "$unplug" engine sql db -c "create table t ($2)" >/dev/null
    seconds "$unplug" engine sql db -c "copy t from '$3'" >>engine.seconds
    "$unplug" engine sql db -c 'drop table t' >/dev/null
  done
  echo "$1: $(median engine.seconds) s, and $(median postgres.seconds) s for PostgreSQL:" \
    "$(ratio "$(median postgres.seconds)" "$(median engine.seconds)") times as fast"
}

stop engine
integer_rows 2000000 >integers
text_rows 1600000 >text
chmod a+r integers text
compare '2 million rows of three integers' 'a int, b int, c int' integers
compare '1.6 million rows of 100 bytes' 'a text' text
