#!/bin/sh
# store.sh write | check
set -eu

if [ "$1" = write ]; then
  for commit in 1 2 3; do
    first=$((${UNPLUG_LIFE:-1} * 1000 + commit * 100))
    echo "insert into t select value, printf('%.300c', 'a') from generate_series($first, $first + 19);"
    echo "select $first;"
  done | sqlite3 -bail -cmd 'pragma synchronous=extra' db
else
  [ "$(sqlite3 db 'pragma integrity_check')" = ok ]
  while read -r first; do
    [ "$(sqlite3 db "select count(*) from t where a between $first and $first + 19")" = 20 ] || {
      echo "the commit $first is lost" >&2
      exit 1
    }
  done <"$UNPLUG_ACKS"
fi
