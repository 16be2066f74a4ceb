#!/usr/bin/env bash
# The same generated SQL and COPY data give the same rows, command tags and SQLSTATEs on the engine and
# on PostgreSQL 18. SEEDS chooses other scripts.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/server.sh
source "$root/tests/support/server.sh"
# shellcheck source=../support/postgres.sh
source "$root/tests/support/postgres.sh"

bin=$root/build/tools/postgres-18/bin
[[ -x $bin/postgres ]] || skip "PostgreSQL 18 is missing; run scripts/setup-postgres.sh 18"
start_postgres "$bin"
serve db --set shared_buffers=256kB

run() {
  "$bin/psql" -XA -e -v VERBOSITY=sqlstate -P null='(null)' -f script.sql "$@" 2>&1 | grep -v '^psql:.* \(NOTICE\|WARNING\):'
}

for seed in ${SEEDS:-1 2 3 4 5 6}; do
  python3 -B "$root/tests/system/differential_script.py" "$seed" 1200 >script.sql
  run -h "$scratch/pg" -U test postgres >theirs
  run -h 127.0.0.1 -p "${ports[db]}" >ours
  diff -a -U 4 theirs ours >differences || fail "seed $seed: $(head -n 40 differences | cut -c 1-300)"
  cat ours >>all
done

# The scripts must have had something to compare.
for line in 'COPY [1-9]' 'UPDATE [1-9]' 'DELETE [1-9]' '[(][1-9][0-9]+ rows' 'CREATE INDEX' 'SELECT [1-9]' \
  22003 22012 22P02 22P04 23502 23505 23514 25001 25P02 42P01 42P07 42P17 42703 42883; do
  grep -aqE "^(psql.*ERROR:  )?$line" all || fail "no statement gave $line"
done
echo "$(grep -ac ERROR: all) errors and $(grep -acE '^\([0-9]+ rows?\)' all) results were the same."
stop db
expect 0 '^ok' "$unplug" engine check db
