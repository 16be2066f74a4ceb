#!/bin/sh
# client.sh create | write | check | alter | check-columns
set -eu

ask() {
  mariadb --no-defaults -S socket -N -e "$1"
}

case $1 in
  create)
    ask 'create database x; create table x.t (k int primary key, v text)'
    ;;
  write)
    for key in 1 2 3; do
      ask "insert into x.t values ($key, repeat($key, 9000))"
      echo "$key"
      # Has the table's pages written out.
      ask 'flush tables x.t for export'
    done
    ;;
  check)
    ask 'check table x.t' | grep -q 'status.OK$'
    while read -r key; do
      [ "$(ask "select v = repeat(k, 9000) from x.t where k = $key")" = 1 ] || {
        echo "the acknowledged row $key is lost" >&2
        exit 1
      }
    done <"$UNPLUG_ACKS"
    ;;
  alter)
    ask 'alter table x.t add column added int, force'
    echo altered
    ;;
  check-columns)
    ask 'select k, v from x.t'
    [ ! -s "$UNPLUG_ACKS" ] || ask 'select added from x.t'
    ;;
esac
