#!/usr/bin/env bash
# What the memory of unplug exec, and the time of a cut, depend on: exec_bench.sh UNPLUG
# shellcheck disable=SC2016  # the scripts in quotes are for other shells
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=figures.sh
source "$root/bench/figures.sh"

# A log of 64 MiB segments, synced after each MiB, of which the last 16 are kept.
cat >synced.py <<'END'
import os, sys
piece, directory = os.urandom(64 << 10), os.open("disk", os.O_RDONLY)
for segment in range(16 * int(sys.argv[1])):
    with open(f"disk/{segment}", "wb", buffering=0) as file:
        for count in range(1, 1025):
            file.write(piece)
            if count % 16 == 0:
                os.fdatasync(file.fileno())
    if segment >= 16:
        os.unlink(f"disk/{segment - 16}")
    os.fsync(directory)
END
for gigabytes in 1 10; do
  rm -rf disk && mkdir disk
  command time -o "peak-$gigabytes" -f %M "$release" exec --dir disk -- python3 synced.py $gigabytes 2>report
done
echo "peak memory after 1 GiB of synced writes: $(($(cat peak-1) / 1024)) MB; after 10 GiB: $(ratio "$(cat peak-10)" "$(cat peak-1)") times that"

# cut_seconds MIB: the median time of a cut that takes so many MiB, which overwrite a file in pieces of 8 KiB.
head -c 256M /dev/urandom >random
mkfifo written
cat >unsynced.py <<'END'
import os, sys, time
source, file = open("random", "rb"), os.open("disk/0", os.O_WRONLY)
for _ in range(128 * int(sys.argv[1])):
    os.write(file, source.read(8192))
open("written", "w").close()
time.sleep(600)
END
cut_seconds() {
  rm -f times
  "$release" exec --dir disk --keep none -- bash -c 'TIMEFORMAT=%R; for run in 1 2 3 4 5; do
      python3 unsynced.py "$1" &
      disown
      cat written
      { time "$0" cut disk >answer; } 2>>times
    done' "$release" "$1" 2>report
  tr -d , <answer | grep -q "took $((128 * $1)) of" || fail "$(cat answer)"
  median times
}
rm -rf disk && mkdir disk
head -c 256M /dev/urandom >disk/0
small=$(cut_seconds 16)
echo "a cut of 16 MiB: $small s; of 160 MiB: $(ratio "$(cut_seconds 160)" "$small") times that"
head -c 2G /dev/zero >>disk/0
(cd disk && seq 20000 | xargs touch)
echo "a cut of 16 MiB in a file nine times as long, beside 20,000 others: $(ratio "$(cut_seconds 16)" "$small") times"
