#!/bin/sh
# A small server on the current directory, with its default durability.
exec /usr/sbin/mariadbd --no-defaults --user="$(id -un)" --datadir="$PWD" --socket="$PWD/socket" --pid-file="$PWD/pid" \
  --skip-networking --skip-grant-tables --innodb-log-file-size=4M --innodb-buffer-pool-size=16M "$@"
