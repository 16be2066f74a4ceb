#!/bin/sh
# client.sh write | check
set -eu

ask() {
  redis-cli -s redis.sock "$@"
}

if [ "$1" = write ]; then
  for row in a b c d e; do
    key=$row${UNPLUG_LIFE:-1}
    [ "$(ask set "$key" "value of $key")" = OK ]
    echo "$key"
  done
else
  while read -r key; do
    [ "$(ask get "$key")" = "value of $key" ] || {
      echo "the acknowledged write of $key is lost" >&2
      exit 1
    }
  done <"$UNPLUG_ACKS"
fi
