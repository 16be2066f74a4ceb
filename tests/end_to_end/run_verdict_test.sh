#!/usr/bin/env bash
# A search that has shown nothing exits 3, and that is stored. Each report says what was judged.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

numbers=(--setup 'seq 20000 > f')
save='echo 1 > t; sync t; mv t f; sync .'

# The floor.
run 3 '^No verdict: --max-states ended the search short of its floor, which needs up to [0-9]+ more' \
  --max-states 1 "${numbers[@]}" -- gzip --synchronous f
holds '.verdict == "none" and (.floor.reached | not) and .crash_states == 1'
run 3 '^No verdict: --time ended the search short of its floor' --time 2s --jobs 1 --setup ': > log' \
  --check 'sleep 0.2; [ $(wc -l < log) -ge $(wc -l < "$UNPLUG_ACKS") ]' -- sh -c 'for i in $(seq 99); do echo >> log; sync log; echo; done'
run 3 'needs.* more runs? of the command' --max-states 12 --faults lose,io-error "${old[@]}" -- sh -c "set -e; $save; echo a; $save"
# The judge would hang for longer than any test may take.
run 3 '--time ran out while a judge was running long' --time 2s --timeout 2h "${old[@]}" \
  --check 'test -e f && { test -s f || sleep 7000; }' -- sh -c ': > f; echo 1 > f; sync f'

# A judge that cannot fail, or that sees nothing.
run 3 '^No verdict: the judge cannot fail' --check true "${numbers[@]}" -- gzip f
run 3 '^No verdict: the judge cannot fail' -- sh -c 'echo > t; rm t'
run 0 '^Nothing found' --check 'test ! -e a || test -e f' "${old[@]}" -- sh -c "$save; touch a"
for judge in --ignore=none '--check=test -s f -o -s f.gz'; do
  run 3 '^No verdict: --ignore leaves out all' --ignore '*' "$judge" "${numbers[@]}" -- gzip f
done
run 3 '^No verdict: --promise matched none of the 1 line' --promise '^ack' "${old[@]}" -- sh -c 'echo new 1<> f; echo ACK; sync f'
run 3 'changed only modes' "${old[@]}" -- chmod 600 f

# --ignore spares a file with every judge, but not one that is renamed into place.
with_pid=(--setup 'echo old > f; echo 0 > pid' --check 'test -s f -a -s pid')
run 1 '^1 finding' "${with_pid[@]}" --fs btrfs -- sh -c "echo 1 > pid.new; mv pid.new pid; $save"
run 0 '^Nothing found' "${with_pid[@]}" --fs btrfs --ignore 'pid*' -- sh -c "echo 1 > pid.new; mv pid.new pid; $save"
run 1 '^1 finding' "${with_pid[@]}" --ignore '*.new' -- sh -c 'echo 1 > f.new; mv f.new f'

# Data outside the disk.
mkdir logs
logged="echo row > $scratch/logs/a; $save"
run 3 "synced $scratch/logs/a" "${old[@]}" -- sh -c "$logged; sync $scratch/logs/a"
run 3 "the judge reads, $scratch/logs/a" "${old[@]}" --check "test -s f && grep row $scratch/logs/a" -- sh -c "$logged"
run 0 '^Nothing found' "${old[@]}" --check "test -s f && echo judged >> $scratch/logs/a" -- sh -c "$logged; sync -f .; sync $scratch/logs .."
run 0 '^Nothing found' "${old[@]}" -- sh -c "$logged; sync $scratch/logs/a; rm $scratch/logs/a"
run 0 '^Nothing found' "${old[@]}" --ignore "$scratch/logs/" --check "test -s f && grep row $scratch/logs/a" -- sh -c "$logged; sync $scratch/logs/a"
holds '.warnings == []'

# Work that was still going on.
run 3 '^No verdict: a writer was still at work' "${old[@]}" -- sh -c "{ : > g; exec sleep 100; } & until [ -e g ]; do :; done; sync g ."
run 3 'another task changed files' --setup 'mkfifo a b' \
  -- sh -c '{ echo 1 > f; echo > a; read -r x < b; sync f .; } & read -r x < a; echo line; echo > b; wait'

# A judge that fails now and then.
for period in 3 11; do
  : >calls
  run 3 'the judge is not deterministic' "${old[@]}" --jobs 1 --max-states 100 \
    --check "echo >> $scratch/calls; test -s f && [ \$((\$(wc -l < $scratch/calls) % $period)) != 0 ]" -- sh -c 'seq 2000 > t; sync t; mv t f'
  holds '.findings == []'
done

# All five outputs have the closing sentence, the coverage and the warnings.
in_each_output() {
  local sentence file text
  sentence=$(tail -n 1 stdout)
  for file in stdout unplug-out/{summary.json,report.html,junit.xml} job.md; do
    for text in "$sentence" "$@"; do grep -qF -- "$text" "$file" || fail "$file lacks: $text"; done
  done
  rm job.md
}
export GITHUB_STEP_SUMMARY=$scratch/job.md
run 0 '^Nothing found in [0-9]+ crash states of one life, with the faults lose, tear and truncate on posix rules, which is exhaustive for this one recording\.$' \
  --accept corrupt-a3c5 "${old[@]}" -- sh -c "$save"
in_each_output 'exhaustive: every state' '--accept corrupt-a3c5 matched no finding'
run 3 '^No verdict' --max-states 1 "${numbers[@]}" -- gzip --synchronous f
in_each_output 'short of the floor'
run 0 'with the faults lose and rot .*; where the disk lied, [0-9]+ were silently wrong' --faults lose,rot "${old[@]}" -- sh -c "$save"
in_each_output 'reached the floor'
expect 0 '^Nothing found in [0-9,]+ crash states of (one life|up to [0-9] lives in a row), with the fault lose\.$' \
  "$unplug" fuzz --runs 3 --seed 1 --faults lose --accept no-0000
in_each_output 'a sample of 3 runs' '--accept no-0000 matched no finding'
unset GITHUB_STEP_SUMMARY

# unplug report keeps the verdict of a run, also where a campaign has been.
run 1 '^corrupt' "${numbers[@]}" -- gzip f
id=$(jq -r '.findings[0].id' unplug-out/summary.json)
expect 1 "^$id" "$unplug" report unplug-out --out merged
expect 1 "^$id" sh -c "$(jq -r '.findings[0].replay' merged/summary.json)"
expect 3 'is unfinished' "$unplug" report unplug-out --out merged --accept "$id"
run 3 'cannot fail' --check true "${numbers[@]}" -- gzip f
expect 3 'cannot fail' "$unplug" report unplug-out --out merged
run 0 '^Nothing found' --out alone "${old[@]}" -- sh -c "$save"
expect 0 "^$(tail -n 1 stdout)" "$unplug" report alone --out merged

# One case with no verdict is not outvoted by another that passes, and does not hide one that fails.
sed '/^ *crash /d; /^setting bug/d; s/^digest .*/digest 0/; s/^end .*/end edited/' "$root/corpus/museum/commit-before-flush.case" >idle.case
sed 's/^setting check .*/setting check "false"/; s/^end .*/end edited/' "$root/tests/fixtures/program-v2.case" >broken.case
for alone in idle.case broken.case; do
  expect 3 '^No verdict' "$unplug" replay $alone
  expect 3 "^No verdict: for $alone" "$unplug" replay $alone 1
  expect 3 "^No verdict: for $alone" "$unplug" replay 1 $alone
  expect 1 '^1 finding' "$unplug" replay $alone "$root/tests/fixtures/program-v1.case"
done
