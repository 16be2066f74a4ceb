#!/usr/bin/env bash
# How the time of a script grows with a comment's lines, and with the tables that it creates:
# scaling_bench.sh UNPLUG
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=figures.sh
source "$root/bench/figures.sh"

comment() {
  echo '/*'
  seq -f "insert into t values (%g, 'it''s'); /* an inner comment */" "$1"
  echo '*/ select 1;'
}
tables() {
  seq -f 'create table t%g (a int primary key);' "$1"
}

# seconds_for KIND COUNT: the median of three.
seconds_for() {
  "$1" "$2" >script.sql
  for _ in 1 2 3; do
    rm -rf db
    sql db -c 'select 1' >/dev/null
    seconds sql db -f script.sql
  done >measured
  median measured
}

for sizes in 'comment 20000' 'tables 500'; do
  read -r kind count <<<"$sizes"
  small=$(seconds_for "$kind" "$count")
  large=$(seconds_for "$kind" $((10 * count)))
  echo "$kind: $small s for $count, and $large s for $((10 * count)): $(ratio "$large" "$small") times as long"
done
