#!/usr/bin/env bash
# A target of one short file gets campaigns, shrinking, cases, advice and reports.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

toy=$helpers/toy_target
(($(wc -l <"$root/tests/toy/toy_target.cc") < 150)) || fail 'the toy target has grown too long'

expect 0 '^Nothing found in [0-9,]+ crash states of up to 2 lives' "$toy" fuzz --safe --seed 1 --runs 40 --out safe
expect 0 'going on after 40 runs' "$toy" fuzz --resume --runs 50 --out safe
expect 2 'started with another --seed' "$toy" fuzz --resume --seed 2 --out safe

expect 1 'fix: fsync the directory \. before the promise "the count is' "$toy" fuzz --seed 1 --runs 40 --suggest --out found
expect_equal 'lost-count 1 true rename' "$(jq -r '.findings[0] | "\(.kind) \(.operations) \(.fix.verified) \(.calls[0].call)"' found/summary.json)"
expect 0 'class="timeline"' cat found/report.html
expect 0 '<failure type="lost-count"' cat found/junit.xml
expect 1 'count to [0-9]+' "$toy" replay found/cases/*.case --trace

expect 1 'lost-count' "$toy" fuzz --seed 1 --runs 40 --no-shrink --out large
expect 1 'from [0-9]+ operations to 1$' "$toy" shrink large/cases/*.case -o small.case
expect 1 'lost-count' "$toy" replay small.case

for shard in 1 2; do expect 0 'Nothing found' "$toy" fuzz --safe --seed 1 --runs 50 --shard "$shard/2" --out "shard$shard"; done
expect 0 'shards +2 of 2' "$toy" report shard1 shard2 --out merged
expect_equal "$(jq .digest safe/summary.json)" "$(jq .digest merged/summary.json)"
