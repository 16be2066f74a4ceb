#!/usr/bin/env bash
# Each check of PostgreSQL can fail: --pg-init plants damage, or makes the server misbehave.
# shellcheck disable=SC2016  # dollar signs in single quotes are for PostgreSQL
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

bin=/usr/lib/postgresql/15/bin
[[ -x $bin/postgres ]] || skip "postgresql-15 is missing; run scripts/setup.sh test"

# with STATUS PATTERN [FLAG]... <SCRIPT
with() {
  cat >init.sql
  expect "$1" "$2" "$release" fuzz --target postgres --pg-bin "$bin" --seed 1 --runs "${runs:-1}" --faults lose --no-shrink --pg-init init.sql "${@:3}"
}

printf '\xef\xbb\xbfCREATE TABLE mine (a int);\r\n\r\nCOPY mine FROM STDIN;\r\n1\r\n\\.\r\n' | with 0 'Nothing found' --ops insert
printf 'SELECT 1;\nSELEC 2;\n' | with 2 'failed at line 2: ERROR: +syntax error'
echo 'SELECT 1;' | iconv -t UTF-16 | with 2 'UTF-16'
echo 'CREATE TABLE t1 ();' | with 3 'fails the checks with no crash'

table='CREATE TABLE mine AS SELECT generate_series(1, 100) AS a;'
with 3 'invalid page in block 0' <<END
$table CHECKPOINT;
SELECT format('COPY (SELECT 1) TO PROGRAM ''dd of=%s bs=1 seek=8000 conv=notrunc''', pg_relation_filepath('mine')) \gexec
END
with 3 'in block 0 of mine: xmin .* precedes' <<END
$table CREATE TABLE later ();
UPDATE pg_class SET relfrozenxid = (SELECT xmin FROM pg_class WHERE relname = 'later') WHERE relname = 'mine';
END
with 3 'lacks matching index tuple' <<END
$table CREATE FUNCTION key(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN \$1; END';
CREATE INDEX ON mine (key(a));
CREATE OR REPLACE FUNCTION key(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN -\$1; END';
END
with 3 'of mine is not frozen, though its map says so' <<END
$table CREATE TABLE frozen AS TABLE mine; VACUUM FREEZE frozen; CHECKPOINT;
SELECT format('COPY (SELECT 1 WHERE false) TO PROGRAM ''cp %s_vm %s_vm''', pg_relation_filepath('frozen'), pg_relation_filepath('mine')) \gexec
END

# on_create STATEMENT: runs it after each CREATE TABLE.
on_create() {
  cat <<END
CREATE FUNCTION meddle() RETURNS event_trigger LANGUAGE plpgsql AS \$\$ BEGIN $1; END \$\$;
CREATE EVENT TRIGGER meddle ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION meddle();
END
}
on_create "RAISE 'planted'" | with 1 '^unexpected-error-'
grep -q 'set-up sends CREATE' stdout
expect 1 'ERROR: planted' "$unplug" replay unplug-out/cases/unexpected-error-*.case --save-state state
grep -q 'it failed with no crash' stderr
[[ -f state/PG_VERSION ]]
on_create "EXECUTE format('COPY (SELECT 1 WHERE false) TO PROGRAM ''kill -BUS %s''', pg_backend_pid())" | with 1 '^assertion-'
on_create "IF to_regclass('t0') IS NOT NULL THEN CREATE OR REPLACE RULE r AS ON DELETE TO t0 DO INSTEAD NOTHING; END IF" |
  runs=20 with 1 '^snapshot-' --ops insert,delete
