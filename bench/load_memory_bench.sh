#!/usr/bin/env bash
# The peak memory to load a file, beside that for one ten times as large: load_memory_bench.sh UNPLUG
# shellcheck source=figures.sh
source "$(dirname "$0")/figures.sh"
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"

for rows in 1000000 10000000; do
  text_rows "$rows" >input
  /usr/bin/time -f %M -o "$rows.kb" "$unplug" engine sql db -c 'create table t (a text)' -c "copy t from 'input'" >/dev/null
  rm -r db
done
echo "peak memory: $(($(<1000000.kb) >> 10)) MiB to load 100 MB, and $(($(<10000000.kb) >> 10)) MiB for 1 GB:" \
  "$(ratio "$(<10000000.kb)" "$(<1000000.kb)") times as much"
