#!/usr/bin/env bash
# What recording costs a workload: recorder_bench.sh UNPLUG
# Each figure is the workload's own time, as the median of RUNS runs, bare, under unplug run and under unplug exec, in turns.
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=figures.sh
source "$root/bench/figures.sh"

runs=${RUNS:-5}
{
  echo 'pragma journal_mode=wal; pragma synchronous=full; create table t(a);'
  seq -f 'insert into t values (%g);' 5000
} >commits.sql
cat >replace.py <<'END'
import os
for number in range(2000):
    file = os.open("new", os.O_WRONLY | os.O_CREAT)
    os.write(file, b"%d\n" % number)
    os.fsync(file)
    os.close(file)
    os.rename("new", str(number))
END
cat >timed <<'END'
#!/usr/bin/env bash
TIMEFORMAT=%R
{ time sh -c "$2" >/dev/null 2>&1; } 2>>"$1"
END
chmod +x timed

# record FILE WORKLOAD: adds the workload's seconds to the file, and unplug's peak memory to "peak".
record() {
  command time -o peak -qf %M "$release" run --max-states 1 --ignore "$1" -- ./timed "$@" >report 2>&1 || [[ -s $1 ]] ||
    fail "$(cat report)"
}

compare() {
  rm -f bare recorded in-place
  for ((run = 0; run < runs; ++run)); do
    mkdir disk
    (cd disk && ../timed ../bare "$2")
    rm -r disk
    mkdir disk
    (cd disk && "$release" exec --out ../out -- ../timed ../in-place "$2" 2>../report)
    rm -r disk
    record "$scratch/recorded" "$2"
  done
  printf '%-44s %6s s bare, %s times that under run, and %s under exec\n' "$1" "$(median bare)" \
    "$(ratio "$(median recorded)" "$(median bare)")" "$(ratio "$(median in-place)" "$(median bare)")"
}

compare '5,000 SQLite commits' "sqlite3 db <$scratch/commits.sql"
compare '20,000 writes of 8 KiB by dd, and a sync' 'dd if=/dev/zero of=f bs=8k count=20000 conv=fsync'
head -c 160M /dev/urandom >random
compare 'the same with random bytes' "dd if=$scratch/random of=f bs=8k count=20000 conv=fsync"
compare '2,000 files, each synced and renamed' "python3 $scratch/replace.py"

for writes in 10000 100000; do
  rm -f recorded
  record "$scratch/recorded" "dd if=$scratch/random of=f bs=1000 count=$writes conv=fsync"
  printf '%-44s %6s s recorded, with a peak of %s MB\n' "$writes writes of 1,000 bytes" "$(cat recorded)" $(($(cat peak) / 1024))
done
