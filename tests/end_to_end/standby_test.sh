#!/usr/bin/env bash
# A standby on a real disk follows its primary through the crashes of both, and is promoted.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/server.sh
source "$root/tests/support/server.sh"

crash() {
  kill -KILL "${pids[$1]}"
  ended "$1" 137
}

serve primary --set physical_log=on
seq 5000 | ask primary -c 'create table t (a int primary key)' -c 'create unlogged table u (a int unique)' \
  -c 'insert into u values (1)' -c 'copy t from stdin'
serve standby --standby-of "${ports[primary]}"
expect_equal $'t\n5000' "$(ask standby -c 'select pg_is_in_recovery()' -c 'select count(*) from t')"
expect 1 '25006: a standby is read-only' ask standby -c 'delete from t where a < 0'
expect 1 '0A000: a standby cannot read' ask standby -c 'select * from u'

# A reader whose rows are vacuumed away on the primary is cancelled.
coproc reader { ask standby 2>&1; }
reader_pid=$!
exec {from_reader}<&"${reader[0]}"
echo 'begin; select count(*) from t;' >&"${reader[1]}"
read -r rows <&"$from_reader"
expect_equal 5000 "$rows"
ask primary -c 'delete from t where a > 10' -c 'vacuum t' -c 'insert into t values (11)'
await answers standby 'select count(*) from t' 11
echo 'select count(*) from t;' >&"${reader[1]}"
expect 0 '40001: .*conflict with recovery' cat <&"$from_reader"
wait "$reader_pid" || true

crash standby
cp -a standby damaged
position=$("$unplug" engine wal damaged | awk '/commit,/ { last = $1 } END { print last }')
printf Z | dd of="$(printf 'damaged/wal/%016x' $((position >> 24)))" bs=1 seek=$(((position + 16) & 0xffffff)) conv=notrunc status=none
expect 1 'a record that was durable is damaged' "$unplug" engine check damaged
ask primary -c 'insert into t values (12)' -c checkpoint
crash primary
serve standby --standby-of "localhost:${ports[primary]}"
expect_equal 11 "$(ask standby -c 'select count(*) from t')"
serve primary
await answers standby 'select a from t where a = 12' 12

# A primary that shuts down hands over the rest first.
ask primary -c 'set synchronous_commit = off' -c 'insert into t values (13)'
stop primary
await answers standby 'select a from t where a = 13' 13
expect_equal $'t\nf\n0' "$(ask standby -c 'select pg_promote()' -c 'select pg_is_in_recovery()' -c 'select count(*) from u')"
ask standby -c 'insert into t values (14)' -c 'insert into u values (1)'
stop standby
expect 0 '^ok: tables 2, rows 15' "$unplug" engine check standby
expect 2 'holds a primary' "$unplug" engine serve standby --port 0 --standby-of "${ports[primary]}"
expect 2 'is no address' "$unplug" engine serve new --port 0 --standby-of example.invalid:5432

serve primary
serve second --standby-of "${ports[primary]}"
stop second
serve stranger
expect 3 'copy of another database' "$unplug" engine serve second --port 0 --standby-of "${ports[stranger]}"
expect 0 '^ok: tables 2, rows 13' "$unplug" engine check second
expect 1 '25006' sql second -c 'insert into t values (0)'
