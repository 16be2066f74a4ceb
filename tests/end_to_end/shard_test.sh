#!/usr/bin/env bash
# Shards, their merged report, and accepted findings.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

flags=(--runs 11 --seed 3 --keep-going --no-shrink --bug page-before-wal)
expect 1 'wal-rule-[0-9a-f]{12} \(in' "$unplug" fuzz "${flags[@]}" --out whole
for shard in 1 2 3; do
  expect 1 wal-rule "$unplug" fuzz "${flags[@]}" --shard $shard/3 --out s$shard
done
mkdir s1/corpus s2/corpus
echo a >s1/corpus/a
echo b >s2/corpus/b
GITHUB_STEP_SUMMARY=job.md expect 1 '^shards +3 of 3' "$unplug" report s3 s1 s2 --out merged
same='[.runs, .digest, .crash_states, .faults, .probes, (.findings | map([.id, .count, .seed, .operations]))]'
expect_equal "$(jq -c "$same" whole/summary.json)" "$(jq -c "$same" merged/summary.json)"
expect_equal 'a b' "$(cat merged/corpus/* | xargs)"
grep -q 'replay with: .*merged/cases/' job.md || fail "the job's summary has no replay command"
expect 1 '^wal-rule' sh -c "$(jq -r '.findings[0].replay' merged/summary.json)"

expect 1 'is there twice' "$unplug" report s1 s2 s3 s1 --json
jq -e '.runs == 11' stdout
expect 1 'shard 2 of 3 is missing' "$unplug" report s1 s3 absent
expect 2 'not of one campaign' "$unplug" report s1 whole
expect 2 'none of these' "$unplug" report absent
expect 2 'from 1 to 3' "$unplug" fuzz --shard 0/3
expect 2 'takes I/N' "$unplug" fuzz --shard 2

# An id is the same for another seed, and after shrinking.
id=$(jq -r '.findings[0].id' whole/summary.json)
expect 0 '^Nothing new found, beside 1 accepted' "$unplug" fuzz --runs 6 --seed 4 --bug page-before-wal --accept "$id" --accept other-0000
grep -qx 'warning: --accept other-0000 matched no finding' stderr || fail "no warning for an unused id"
jq -e --arg id "$id" '.runs == 6 and (.findings | map([.id, .accepted]) == [[$id, true]])' unplug-out/summary.json
grep -q 'failures="0" errors="0" skipped="1"' unplug-out/junit.xml || fail "junit.xml fails an accepted finding"

# Without all its shards, a campaign has not passed.
expect 0 '^Nothing new' "$unplug" report s1 s2 s3 --accept "$id"
expect 3 '^No verdict: shards 2, 3 of 3 are missing' "$unplug" report s1 --accept "$id"
cp -r s2 damaged
truncate -s 100 damaged/campaign.json
expect 3 '^No verdict: shard 2 of 3 is missing' "$unplug" report s1 damaged s3 --accept "$id"
# This one stops at the finding, so accepting that afterwards earns no pass.
expect 1 wal-rule "$unplug" fuzz --runs 11 --seed 3 --no-shrink --bug page-before-wal --shard 2/3 --out s2
expect 3 '^No verdict: shard 2 of 3 is unfinished' "$unplug" report s1 s2 s3 --accept "$id"
grep -q 'errors="1"' unplug-out/junit.xml || fail "junit.xml passes a campaign with no verdict"

# From a CI run to its failure, with a stand-in for GitHub's command line.
mkdir bin
# shellcheck disable=SC2016
printf '#!/bin/sh\nmkdir -p "$7" && cp -r %s/merged "$7"\n' "$scratch" >bin/gh
printf '#!/bin/sh\n' >bin/make
chmod +x bin/*
[[ -x $release ]] || skip "this needs the release build too; run make"
PATH=$scratch/bin:$PATH UNPLUG_DOWNLOADS=$scratch expect 1 "^$id" "$root/scripts/reproduce.sh" 12
