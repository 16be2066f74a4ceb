#!/usr/bin/env bash
# The search of a program has shards, a resume, a trace and shrinking, as any campaign has.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# It stops at any error. With an argument, it goes on after a failed sync of the file.
cat >store.sh <<'END'
for n in 1 2; do
  echo "value $n" >new || exit 1
  sync new || [ -n "$1" ] || exit 1
  mv new data && sync . || exit 1
  echo "$n"
done
END
# The judge can be made to wait, so that a search is killed at a known place.
cat >check.sh <<'END'
echo >>"$UNPLUG_CWD/judged"
while [ -e "$UNPLUG_CWD/pause" ] && [ "$(wc -l <"$UNPLUG_CWD/judged")" -gt "$(cat "$UNPLUG_CWD/pause")" ]; do
  touch "$UNPLUG_CWD/waiting"
  sleep 0.05
done
[ ! -e "$UNPLUG_CWD/pause" ] || sleep 0.05
last=$(tail -n 1 "$UNPLUG_ACKS")
[ -z "$last" ] || grep -qx "value [$last-9]" data
END
flags=(--seed 1 --jobs 1 --faults 'lose,io-error,fsync-error' --branch rerun --check "sh $PWD/check.sh" --ignore "$PWD/judged")
search() {
  "$unplug" run "${flags[@]}" "$@"
}
field() {
  jq -c "$2" "$1/summary.json"
}

expect 0 '^Nothing found' search --out whole -- sh "$PWD/store.sh"
for shard in 1 3; do
  expect 0 "one of 3 shards' shares" search --shard "$shard/3" --out "shard$shard" -- sh "$PWD/store.sh"
  expect_equal '[true,false]' "$(field "shard$shard" '[.floor.reached, .exhaustive]')"
done
expect 3 'shard 2 of 3 is missing' "$unplug" report shard1 shard3 --out merged

rm judged
echo 7 >pause
"$unplug" run "${flags[@]}" --shard 2/3 --out shard2 -- sh "$PWD/store.sh" >killed.log 2>&1 &
killed=$!
await test -e waiting
kill -KILL "$killed"
wait "$killed" || true
rm pause
(($(jq .summary.tally.crash_states shard2/campaign.json) > 0)) || fail 'the killed shard has stored no progress'
expect 3 'shard 2 of 3 is unfinished' "$unplug" report shard? --out merged
expect 2 'started with another --faults' "$unplug" run --resume --faults lose --out shard2
expect 2 'another command or target' "$unplug" fuzz --resume --out shard2
expect 0 'going on after [0-9]+ crash state' "$unplug" run --resume --out shard2

expect 0 '^Nothing found in .* on posix rules' "$unplug" report shard? --out merged
compared='[.floor.reached, .exhaustive, .coverage.points, .branches.count, .branches.possible]'
expect_equal "$(field whole "$compared")" "$(field merged "$compared")"

# A limit gives no verdict until a resume has reached the floor.
expect 3 'short of its floor' search --max-states 3 --out short -- sh "$PWD/store.sh"
expect 3 'short of its floor' "$unplug" run --resume --out short
expect 0 '^Nothing found' "$unplug" run --resume --max-states 5000 --out short

# The shard that has the fatal error fails them all.
for shard in 1 2 3; do search --shard "$shard/3" --out "bad$shard" -- sh "$PWD/store.sh" careless >/dev/null 2>&1 || true; done
expect 1 'fsync of new fails with EIO' "$unplug" report bad? --out bad
expect 1 'check-failed' "$unplug" replay bad/cases/*.case

# Shards whose recordings differ each reach their share, and do not add up.
for shard in 1 2; do
  echo "$shard" >count
  # shellcheck disable=SC2016
  expect 0 'Nothing found' "$unplug" run --seed 1 --shard "$shard/2" --ignore new --out "odd$shard" -- \
    sh -c 'seq "$(cat "$UNPLUG_CWD/count")" >new && sync new && mv new data && sync .; :' </dev/null
done
expect 3 '^No verdict: the shards have recorded different calls' "$unplug" report odd? --out odd

expect 0 '#[0-9]+ rename new to data' search --trace --out traced -- sh "$PWD/store.sh"

expect 1 'corrupt' "$unplug" run --setup 'seq 20000 >f' --out gzip -- gzip f
expect 1 'from 1 harmed operations to 1' "$unplug" shrink gzip/cases/*.case -o small.case
expect 1 'corrupt' "$unplug" replay small.case
