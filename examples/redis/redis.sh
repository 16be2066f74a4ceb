#!/bin/sh
# redis.sh create | serve POLICY | ready | write | check
set -eu

ask() {
  redis-cli -s redis.sock "$@"
}

start() {
  "$0" serve no >&2 &
  until "$0" ready; do kill -0 $!; done
}

case $1 in
  create)
    start
    ask shutdown
    wait
    ;;
  serve)
    exec redis-server --port 0 --unixsocket redis.sock --save '' --appendonly yes --appendfsync "$2"
    ;;
  ready)
    [ "$(ask ping 2>/dev/null)" = PONG ]
    ;;
  write)
    for key in a b c d e; do
      [ "$(ask set "$key" "value of $key")" = OK ]
      echo "$key"
    done
    ;;
  check)
    # Redis itself drops a command that is cut off, but not one that ends in zeros.
    if [ -e appendonlydir/appendonly.aof.manifest ]; then
      echo y | redis-check-aof --fix appendonlydir/appendonly.aof.manifest >/dev/null
    fi
    start
    while read -r key; do
      [ "$(ask get "$key")" = "value of $key" ] || {
        echo "the acknowledged write of $key is lost" >&2
        exit 1
      }
    done <"$UNPLUG_ACKS"
    ;;
esac
