#!/bin/sh
# engine.sh write | check
set -eu

if [ "$1" = write ]; then
  # Each row's number is printed once its commit has returned.
  for row in $(seq 12); do
    echo "insert into t values ($row, '$(seq -s ' ' "$((row * 30))")');"
    echo "select a from t where a = $row;"
    [ $((row % 5)) != 0 ] || echo "update t set b = 'short' where a < $row; vacuum t; checkpoint;"
  done | unplug engine sql db
else
  unplug engine check db
  unplug engine sql db -c 'select a from t order by a' >rows
  # The acknowledged rows, and perhaps the one that was in flight.
  count=$(wc -l <"$UNPLUG_ACKS")
  cmp -s rows "$UNPLUG_ACKS" || seq $((count + 1)) | cmp - rows
fi
