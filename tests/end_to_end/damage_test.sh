#!/usr/bin/env bash
# A damaged directory is refused, checked and salvaged, and old formats migrate through any crash.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

seq 3000 | sed "s/\$/\t$(printf %0120d 0)/" >rows
definitions=(-c 'create table t (id int primary key, s text)' -c "copy t from 'rows'"
  -c "create table p (a int, b text default 'x') partition by range (a)" -c 'create index on p (a)'
  -c 'create table low partition of p for values from (0) to (9)' -c 'insert into p values (1), (2)'
  -c 'create unique index own on low (b, a)'
  -c 'create unlogged table cache (a int)' -c 'insert into cache values (7)')
sql closed "${definitions[@]}"

# Three segments of WAL, and no checkpoint.
coproc loader { exec "$release" engine sql killed; }
loader_pid=$!
{
  echo 'create table t (id int, s text);'
  for _ in $(seq 80); do echo "copy t from 'rows';"; done
  echo 'select count(*) from t;'
} >&"${loader[1]}"
read -r count <&"${loader[0]}"
expect_equal 240000 "$count"
kill -KILL "$loader_pid"
wait "$loader_pid" 2>/dev/null || true

# damage DIRECTORY COMMAND: makes db.
damage() {
  rm -rf db new
  cp -a "$1" db
  (cd db && eval "$2")
}
zero() {
  dd if=/dev/zero of="$1" bs=8192 seek="$2" count=1 conv=notrunc status=none
}
# is_refused_untouched PATTERN
is_refused_untouched() {
  local before
  before=$(fingerprint db)
  expect 1 "$1" "$release" engine check db
  expect 3 "$1.*engine salvage" "$unplug" engine sql db -c 'select 1'
  expect 1 "$1" "$release" engine salvage db new
  expect_equal "$before" "$(fingerprint db)"
  cp stdout said
  expect 0 '^ok' "$release" engine check new
}

damage killed 'printf Z | dd of=wal/0000000000000001 bs=1 seek=5000000 conv=notrunc status=none'
is_refused_untouched '"db/wal/0000000000000001" is corrupt: a record that was durable is damaged'
# One record has the rows of one page.
(($(sql new -c 'select count(*) from t') > 239900)) || fail "too few rows were salvaged: $(cat said)"
damage killed 'rm wal/0000000000000002'
is_refused_untouched '"db/wal/0000000000000002" is corrupt: the file is missing'
damage killed 'rm wal/*'
is_refused_untouched '"db/wal/0000000000000001" is corrupt: the file is missing'
damage closed 'zero tables/1.main.0 0'
is_refused_untouched '"db/tables/1.main.0" is corrupt: block 0 is missing or zeroed'
grep -q '"db/tables/2.main.0": left out' said
# The refusal has not cost the unlogged table its row.
cp closed/tables/1.main.0 db/tables
expect_equal 7 "$(sql db -c 'select * from cache')"

# The other tables stay in use.
damage closed 'zero tables/2.main.0 5; truncate -s 81920 tables/2.main.0; zero tables/3.main.0 1'
expect 1 '"db/tables/2.main.0" is corrupt: block 5 is missing or zeroed' sql db -c 'select count(*) from t'
expect_equal 2 "$(sql db -c 'select count(*) from p')"
expect 1 '"db/tables/3.main.0" is corrupt: block 1' "$unplug" engine check db
grep -qE '"db/tables/2.main.0" has [0-9]+ more' stdout
expect 1 '^table t: [0-9]{3} rows copied' "$unplug" engine salvage db new
expect 1 'duplicate key' sql new -c "insert into t values (1, '')"
expect_equal "$(printf '%s\n' '2|x' 7)" "$(sql new -c 'select * from p where a = 2' -c 'select * from cache')"
expect 2 'is not empty' "$unplug" engine salvage db new
expect 2 'lies in the data directory' "$unplug" engine salvage db db/new
expect 0 'nothing is missing' "$unplug" engine salvage closed whole
expect_equal "$(sql closed -c 'copy t to stdout' | cksum)" "$(sql whole -c 'copy t to stdout' | cksum)"
expect 1 'duplicate key' sql whole -c 'insert into p values (1)'
damage closed 'printf Z | dd of=commits bs=1 seek=400 conv=notrunc status=none'
is_refused_untouched '"db/commits" is corrupt'
expect_equal 3000 "$(sql new -c 'select count(*) from t')"
damage closed 'printf Z | dd of=unplug.control bs=1 seek=20 conv=notrunc status=none'
expect 3 'cannot be salvaged: "db/unplug.control" is corrupt' "$unplug" engine salvage db new
[[ ! -e new ]] || fail "a salvage that could not begin has made a directory"

# An earlier format has no inventory, and still no table goes on the word of a zeroed catalog.
tar -xzf "$root/tests/fixtures/data-directory-v2-closed.tar.gz"
damage v2-closed 'zero tables/1.main.0 0'
is_refused_untouched '"db/tables/1.main.0" is corrupt: block 0 is missing or zeroed'

# Each earlier format, closed and killed, has the same rows wherever the power fails in its migration.
for fixture in v1 v1-closed v2 v2-closed; do
  tar -xzf "$root/tests/fixtures/data-directory-$fixture.tar.gz"
  expect 0 '^ok' "$unplug" engine check $fixture
  # The count of pages grows with redo, and unlogged rows do not outlive a crash.
  OLD=$(cut -d , -f 1,2 stdout) UNPLUG=$release expect 0 '^Nothing found' "$release" run --seed 1 --max-states 150 --from $fixture \
    --check '[ "$("$UNPLUG" engine check . | cut -d , -f 1,2)" = "$OLD" ]' -- "$release" engine sql . -c 'select 1'
  sql $fixture -c 'select 1' >/dev/null
  expect_equal 700 "$(stat -c %a $fixture)"
  zero $fixture/tables/1.main.0 0
  expect 1 'block 0 is missing or zeroed' "$unplug" engine check $fixture
done
