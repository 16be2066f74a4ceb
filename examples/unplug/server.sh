#!/bin/sh
# server.sh create | write | check
set -eu

# Each transaction adds a row to both tables, and is acknowledged once it has committed.
client() {
  for id in $(seq "$1" "$(($1 + 7))"); do
    echo "begin; insert into orders values ($id, '$(seq -s ' ' "$id")');"
    printf 'copy items from stdin;\n%s\n\\.\ncommit;\n\\echo %s\n' "$id" "$id"
    [ $((id % 3)) != 0 ] || echo "update orders set note = 'short' where id = $id; vacuum orders;"
  done | psql -Xq -v ON_ERROR_STOP=1 -h "$PWD" -p 5432
}

case $1 in
  create)
    unplug engine sql db -c 'create table orders (id int primary key, note text)' \
      -c 'create table items (id int) partition by range (id)' -c 'create index on items (id)' \
      -c 'create table low partition of items for values from (0) to (504)' \
      -c 'create table high partition of items for values from (504) to (maxvalue)'
    ;;
  write)
    client 300 &
    first=$!
    client 500 &
    second=$!
    client 700
    wait "$first" && wait "$second"
    ;;
  check)
    unplug engine check db
    unplug engine sql db -c 'select id from orders where id > 0 order by id' >orders
    unplug engine sql db -c 'select id from items order by id' | cmp - orders
    # No acknowledged order is missing.
    [ -z "$(tr -d '\r' <"$UNPLUG_ACKS" | sort | comm -23 - orders)" ]
    ;;
esac
