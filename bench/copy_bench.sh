#!/usr/bin/env bash
# COPY into the engine and into PostgreSQL 15, on the disk of the temporary directory: copy_bench.sh UNPLUG
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=both_servers.sh
source "$(dirname "$0")/both_servers.sh"

turns=${TURNS:-3}
text_rows_in_all=1600000

# time_copy SERVER DEFINITION FILE FORMAT CLIENTS: the seconds to the last commit. pgbench starts its
# clock when all its clients are connected.
time_copy() {
  tell "$1" "$2" checkpoint
  echo "copy t from '$scratch/$3' (format $4)" >copy.sql
  sync -f .
  on "$1" pgbench -n -c "$5" -t 1 -f copy.sql | awk -v clients="$5" '/^tps/ { printf "%.3f\n", clients / $3 }'
}

check_and_drop() {
  [[ $(tell "$1" 'select count(*) from t') == "$rows" ]] || fail "$1 has lost rows"
  tell "$1" 'drop table t' checkpoint
}

# Overwrites so many bytes of a file, as a commit does with a reused segment, and syncs them.
write_and_sync() {
  dd if=/dev/zero of=disk bs=1M count="$1" iflag=count_bytes conv=notrunc,fdatasync status=none
}

# compare TITLE DEFINITION FILE FORMAT CLIENTS: in turns, so that a change in the machine's speed
# meets all alike.
compare() {
  rm -f ./*.seconds
  for _ in $(seq "$turns"); do
    time_copy postgres "${@:2}" >>postgres.seconds
    check_and_drop postgres
    before=$(engine_wal_bytes)
    time_copy engine "${@:2}" >>engine.seconds
    bytes=$(($(engine_wal_bytes) - before))
    check_and_drop engine
    seconds write_and_sync "$bytes" >>disk.seconds
  done
  printf '%-28s %7s %8s %10s %6s %7s %6s\n' "$1" "$5" "$(median engine.seconds)" "$(median postgres.seconds)" \
    "$(ratio "$(median postgres.seconds)" "$(median engine.seconds)")" "$((bytes >> 20))" "$(median disk.seconds)"
}

write_and_sync $((300 << 20))
printf '%-28s %7s %8s %10s %6s %7s %6s\n' 'COPY, in seconds' clients engine PostgreSQL ratio 'WAL MiB' disk
rows=2000000
integer_rows $rows >integers
turns=$((turns * 3)) compare 'three integers' 'create table t (a int, b int, c int)' integers text 1

rows=$text_rows_in_all
for count in ${CLIENTS:-1 2 4 8 16}; do
  text_rows $((rows / count)) >"text.$count"
  tell engine 'create unlogged table t (a text)' "copy t from '$scratch/text.$count'" \
    "copy t to '$scratch/binary.$count' (format binary)" 'drop table t'
done
chmod a+r text.* binary.* integers
for kind in logged unlogged; do
  for format in text binary; do
    for count in ${CLIENTS:-1 2 4 8 16}; do
      compare "100 bytes, $format, $kind" "create ${kind#logged} table t (a text)" "$format.$count" "$format" "$count"
    done
  done
done
stop engine
