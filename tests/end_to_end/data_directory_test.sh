#!/usr/bin/env bash
# unplug engine sql, check and wal on real directories.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

expect 0 '^200ms$' sql settings -c 'show wal_writer_delay'
expect 0 '^8MB$' sql settings -c "set temp_buffers = '1MB'" -c 'reset all' -c 'show temp_buffers'

seq 3 | sql db -c 'create table t (a int)' -c 'copy t from stdin'
printf 'copy t from stdin;\n4\n\\.\nselect count(*) from t;\n' >dump.sql
expect_equal 4 "$(sql db -f dump.sql </dev/null)"
echo 'copy t from stdin' >load.sql
expect_equal 5 "$(echo 5 | sql db -f load.sql -c 'select count(*) from t')"
expect 1 '42P01: relation "u" does not exist' sql db -c 'insert into u values (1)' -c 'delete from t'
expect 0 'no COMMIT' sql db -c 'begin; delete from t'
expect 2 'missing.sql' sql db -f missing.sql

# Each COPY takes its own part of standard input.
expect_equal 2 "$(printf '1\n\\.\n2\n\\.\nselect count(*) from t where a < 3;\n' |
  sql parts -c 'create table t (a int)' -c 'copy t from stdin' -c 'copy t from stdin' -f -)"
expect 1 'must end with a line' sql parts -f <(echo 'copy t from stdin;')

# With its standard streams closed, it must not print into a data file.
sql db -c 'select * from t' <&- >&- 2>&-

before=$(fingerprint db)
expect 0 '^ok: tables 1, rows 5' "$unplug" engine check db
expect 0 'commit, transaction 2' "$unplug" engine wal db
expect_equal "$before" "$(fingerprint db)"

expect_refused_untouched() {
  local before
  before=$(fingerprint "$1")
  expect 2 "$2" sql "$1" -c 'select 1'
  expect 2 "$2" "$unplug" engine check "$1"
  expect 2 "$2" "$unplug" engine wal "$1"
  expect_equal "$before" "$(fingerprint "$1")"
}

mkdir -p photos/wal
echo sunset >photos/commits
expect_refused_untouched photos 'not a data directory'

cp -r db newer
printf '\4' | dd of=newer/unplug.control bs=1 seek=8 conv=notrunc status=none
expect_refused_untouched newer 'format version 4'

cp -r db damaged
printf 'rot' | dd of=damaged/tables/2.main.0 bs=1 seek=8000 conv=notrunc status=none
expect 1 '"damaged/tables/2.main.0" is corrupt: block 0' "$unplug" engine check damaged
expect 1 '"damaged/tables/2.main.0" is corrupt' sql damaged -c 'select * from t'

mkdir -p unfinished/wal
touch unfinished/unplug.control.new
expect_equal 1 "$(sql unfinished -c 'select 1')"

# More tables than descriptors.
for table in $(seq 60); do echo "create table t$table (a int primary key); insert into t$table values ($table);"; done >many.sql
(
  ulimit -n 40
  sql many -f many.sql
  expect_equal "$(seq 60)" "$(seq -f 'select * from t%g;' 60 | sql many)"
)

# A comment or a quotation may go on over many lines, with semicolons and with what nearly ends it.
cat >long.sql <<'END'
/* a; /* b;
c; */ d;
*/ select 'e;
''f;', $q$g;
$$; $q$, E'h;\'
i;' as "j;
k;"; select 2;
END
expect_equal "$(printf '%s\n' 'e;' "'f;|g;" "\$\$; |h;'" 'i;' 2)" "$(sql db -f long.sql)"

# The first process answers before its input ends, and keeps a second one out.
coproc first { sql db; }
first_pid=$!
input=${first[1]}
echo 'select 7;' >&"$input"
read -r answer <&"${first[0]}"
expect_equal 7 "$answer"
expect_refused_untouched db 'in use by another process'
exec {input}>&-
wait "$first_pid"

# What was stored in each format version still opens, with every record type still to be replayed.
tar -xzf "$root/tests/fixtures/data-directory-v1.tar.gz"
expect 0 '^ok: tables 2, rows 8' "$unplug" engine check v1
expect_equal "$(seq 0 4; echo '1|-2147483648|é'; echo '2|7|'; echo '3||')" \
  "$(sql v1 -c 'select id from big order by id' -c 'select * from small order by id')"
expect_equal 3 "$(sql v1 -c 'create unique index on small (id)' -c 'select id from small where id > 2')"
expect 0 '^ok: tables 2, rows 8' "$unplug" engine check v1

# This one was killed with its physical log in use.
tar -xzf "$root/tests/fixtures/data-directory-v2.tar.gz"
expect 0 '^ok: tables 6, rows 1002' "$unplug" engine check v2
expect_equal "$(printf '%s\n' 0 1 499 500 1 0)" "$(sql v2 -c 'select count(*) from keyed where id = 501' \
  -c 'select count(*) from keyed where id = 500' -c 'select id from clone where id > 498 order by id' \
  -c 'select count(*) from high' -c 'select count(*) from scratch')"
