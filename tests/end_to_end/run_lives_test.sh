#!/usr/bin/env bash
# unplug run crashes recoveries and later lives.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

marks=(sh -c ': > dirty; sync .; rm dirty; sync .')
in_place='if [ -e dirty ]; then x=$(cat f); echo "$x" > f; rm dirty; fi'
safely='if [ -e dirty ]; then cat f > t && sync t && mv t f && sync . && rm dirty; fi'

# A recovery that rewrites a file in place, under each judge.
for judge in '--check=grep -q old f' '--observe=cat f; ls | grep -x saved || :' --ignore=t; do
  command=(sh -c "${marks[2]}; : > saved; sync .")
  run 1 'then recovery starts' "${old[@]}" --recover "$in_place" "$judge" -- "${command[@]}"
  expect 1 'the recovery' "$unplug" replay --trace "$(last_case)"
  run 0 'through [0-9]+ recoveries' "${old[@]}" --recover "$safely" "$judge" -- "${command[@]}"
  holds '.exhaustive == false'
done

# This one takes a crash, a crash of its recovery, and a crash of the next.
twice='if [ -e again ]; then '$in_place'; elif [ -e dirty ]; then : > again; sync .; rm dirty; sync .; rm again; fi'
run 1 'then recovery starts' "${old[@]}" --recover "$twice" --check 'grep -q old f' -- "${marks[@]}"
expect_equal 2 "$(grep -c 'then recovery starts' stdout)"

run 1 'after a crash, --recover exited with status 7' "${old[@]}" --recover '[ ! -e dirty ] || exit 7' -- "${marks[@]}"
holds '.findings[0].kind == "recovery-failed"'
run 3 'fails with no crash.*--recover exited' "${old[@]}" --recover false -- "${marks[@]}"

# A read that fails in recovery. Failing on it is no finding; taking it for the end of the file is.
run 1 'read of f fails with EIO' "${old[@]}" --faults lose,io-error --recover "${safely/cat f/echo \"\$(cat f)\"}" --check 'grep -q old f' -- "${marks[@]}"
run 0 'Nothing found' "${old[@]}" --faults lose,io-error --recover "$safely" --check 'grep -q old f' -- "${marks[@]}"

# What a killed life leaves unsynced, a later power loss takes.
applied=(--setup 'touch log; printf 0 > applied' --check '[ "$(cat applied)" -le "$(stat -c %s log)" ]')
run 0 'Nothing found' "${applied[@]}" --restart "$deep trusts-cache" -- "$deep" trusts-cache
run 1 'fix: fsync log before' "${applied[@]}" --faults lose,kill --lives 3 --suggest --restart "$deep trusts-cache" -- "$deep" trusts-cache
holds '.findings[0] | .operations == 2 and .fix.verified and (.calls[0].stack | any(test("TrustsCache")))'
expect_equal 2 "$(grep -c '^ *crash ' "$(last_case)")"
expect 1 'then life 2 starts' "$unplug" replay "$(last_case)"
expect 1 'then life 2 starts' "$unplug" replay --rerun "$(last_case)"
run 0 'of up to 3 lives in a row' "${applied[@]}" --faults lose,kill --lives 3 --restart "$deep trusts-cache fixed" -- "$deep" trusts-cache fixed

# A later life appends to a torn tail, and so spoils its own first row.
append='echo "row ${UNPLUG_LIFE:-1}" >> log; sync log; echo "row ${UNPLUG_LIFE:-1}"'
mended='{ grep -ax "row [0-9]" log || :; } > t; sync t; mv t log; sync .; '$append
run 1 'then life 2 starts' --setup 'touch log' --check "$has_rows" --lives 3 --restart "$append" -- sh -c "$append"
holds '.findings[0] | .operations == 2 and (.seen | test("row 2"))'
run 0 'Nothing found' --setup 'touch log' --check "$has_rows" --lives 3 --restart "$mended" -- sh -c "$append"

# The promises of all lives count, and a life's start is none.
run 1 'then life 2 starts' --setup 'touch log' --check "$has_rows" --restart 'x=$(cat log); echo "$x" > log; sync log' -- sh -c "$append"
holds '.findings[0].promise == "the exit" or .findings[0].promise == "the line \"row 1\""'
replace='echo "${UNPLUG_LIFE:-1}" > "t$$"; sync "t$$"; mv "t$$" f; sync .; echo saved'
for judge in '--observe=cat f' --seed=1; do
  run 0 'of up to 2 lives' "${old[@]}" --faults lose,kill "$judge" --restart "$replace" -- sh -c "$replace"
  run 1 'then life 2 starts' "${old[@]}" "$judge" --restart 'echo 2 > f; sync f' -- sh -c "$replace"
done

# A restart that fails on a crash state is a finding, whose case shows it with no recording.
run 1 'after a crash, --restart exited with status 5: locked' "${old[@]}" --check 'grep -q old f' \
  --restart '[ ! -e dirty ] || { echo locked >&2; exit 5; }; : > "$UNPLUG_LIFE"' -- "${marks[@]}"
holds '.findings[0].kind == "recovery-failed"'
expect 1 'status 5: locked' "$unplug" replay "$(last_case)"
run 3 'life 2 fails with no crash.*status 4' "${old[@]}" --restart 'exit 4' -- "${marks[@]}"
run 3 'life 3 fails with no crash' "${old[@]}" --restart 'mkdir d' --lives 3 -- "${marks[@]}"

# Shards share the floor's later lives.
for shard in 1 2; do
  run 0 'Nothing found' "${old[@]}" --recover "$safely" --check 'grep -q old f' --shard $shard/2 --out shard$shard -- "${marks[@]}"
done
expect 0 'through [0-9]+ recoveries' "$unplug" report shard1 shard2 --out merged

run 2 '--lives needs --restart' --lives 2 -- true
run 2 '--lives takes' --restart : --lives 0 -- true
