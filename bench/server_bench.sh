#!/usr/bin/env bash
# Point selects from pgbench with 1,000 clients, beside 16: server_bench.sh UNPLUG
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=../tests/support/server.sh
source "$root/tests/support/server.sh"

ulimit -n "$(ulimit -Hn)"
serve db
seq 100000 | sed 's/$/\t0/' | ask db -c 'create table accounts (id int primary key, balance int)' -c 'copy accounts from stdin' -c 'vacuum accounts'
printf '\\set id random(1, 100000)\nselect balance from accounts where id = :id;\n' >select.sql

for mode in simple prepared; do
  # In turns, so that a change in the machine's speed meets both alike.
  for _ in 1 2 3; do
    for count in 16 1000; do
      load db -c "$count" -j 2 -T 5 -M "$mode" -f select.sql | sed -n 's/^tps = \([0-9]*\).*/\1/p' >>"$mode.$count"
    done
  done
  few=$(median "$mode.16")
  many=$(median "$mode.1000")
  echo "$mode: $few a second with 16 clients, and $many with 1,000: $((100 * many / few))%"
done
stop db
