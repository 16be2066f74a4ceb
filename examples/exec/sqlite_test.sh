#!/usr/bin/env bash
# Kills SQLite among its commits, ten times, and looks for each row that it had acknowledged.
# Usage: sqlite_test.sh DIR [SYNCHRONOUS]
set -euo pipefail

db=$1/test.db
acks=$(mktemp)
trap 'rm "$acks"' EXIT
sqlite3 "$db" 'pragma journal_mode=wal; drop table if exists t; create table t (id integer primary key)' >/dev/null

for _ in {1..10}; do
  : >"$acks"
  yes 'insert into t default values; select last_insert_rowid();' |
    stdbuf -oL sqlite3 -cmd "pragma synchronous=${2:-full}" "$db" >"$acks" &
  until (($(wc -l <"$acks") >= 20)); do sleep 0.01; done
  kill -9 $!
  wait 2>/dev/null

  acknowledged=$(tail -n 1 "$acks")
  found=$(sqlite3 "$db" 'select count(*) from t')
  if ((found < acknowledged)); then
    echo "FAILED: $acknowledged rows were acknowledged, and $found are left"
    exit 1
  fi
done
echo passed
