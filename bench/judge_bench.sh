#!/usr/bin/env bash
# What a warm start saves a slow judge: judge_bench.sh UNPLUG
# A state's time is the difference between a long search and a short one, on one job.
# shellcheck source=../tests/support/shell.sh
source "$(dirname "$0")/../tests/support/shell.sh"
# shellcheck source=figures.sh
source "$root/bench/figures.sh"

cat >judge.py <<'END'
import os, sys, pandas
promised = pandas.Series(open(os.environ["UNPLUG_ACKS"]).readlines(), dtype=object)
sys.exit(not promised.isin(open("log", errors="replace").readlines()).all())
END
cat >Judge.java <<'END'
import java.nio.file.*;
public class Judge {
  public static void main(String[] arguments) throws Exception {
    var promised = Files.readAllLines(Path.of(System.getenv("UNPLUG_ACKS")));
    var log = new String(Files.readAllBytes(Path.of("log")));
    System.exit(log.lines().toList().containsAll(promised) ? 0 : 1);
  }
}
END
javac Judge.java
# shellcheck disable=SC2016  # for the shell that unplug starts
rows='for i in $(seq 10); do seq -f "row $i.%g" 300 >> log; sync log; echo "row $i.300"; done'

# search STATES FLAG...: prints the seconds and the states.
search() {
  "$release" run --seed 1 --jobs 1 --setup 'touch log' --max-states "$@" -- sh -c "$rows" >report 2>&1 || fail "$(cat report)"
  jq -r '"\(.seconds) \(.crash_states)"' unplug-out/summary.json
}

milliseconds_per_state() {
  { search 40 "$@" && search 140 "$@"; } | xargs | awk '{ printf "%.1f", 1000 * ($3 - $1) / ($4 - $2) }'
}

compare() {
  local cold warm
  cold=$(milliseconds_per_state --check "$2" --cold)
  warm=$(milliseconds_per_state --check "$2")
  printf '%-28s %7s ms cold, %7s ms warm: %s of the time\n' "$1" "$cold" "$warm" "$(ratio "$warm" "$cold")"
}

compare 'Python that imports pandas' "/usr/bin/python3 $scratch/judge.py"
compare 'a class on the JVM' "java -cp $scratch Judge"
