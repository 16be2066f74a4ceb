#!/usr/bin/env bash
# Each kind of case gives a bundle whose script shows the failure with no unplug, and no other state.
# shellcheck disable=SC2016  # for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# unpack CASE: into the directory "a bundle".
unpack() {
  expect 0 '^Wrote' "$unplug" bundle "$1" -o out/bundle.tar.gz
  rm -rf 'a bundle' && mkdir 'a bundle'
  tar -xzf out/bundle.tar.gz -C 'a bundle' --strip-components=1
}

# shows PATTERN ARGUMENT...: the first finding of that unplug command shows, and with these words.
shows() {
  rm -rf unplug-out
  expect 1 'replay with' "$unplug" "${@:2}"
  unpack "$(find unplug-out/cases -name '*.case' | head -n 1)"
  expect 1 "$1" 'a bundle/show.sh'
  grep -q '^The failure shows' stdout || fail "no verdict: $(cat stdout)"
}

hides_on_sound_state() {
  rm -rf 'a bundle/state'
  cp -a 'a bundle/judge/sound-state' 'a bundle/state'
  expect 0 'does not show' 'a bundle/show.sh'
}

# Files are compared, and names stay text.
shows "^\./it's \\\$\(f\).*: (missing|0 bytes)" run --setup "seq 2000 > 'it'\\''s \$(f)'" -- gzip "it's \$(f)"
grep -q ', by gzip' 'a bundle/calls.txt' || fail "the calls are missing"
grep -qE '/gzip: gzip [0-9]' 'a bundle/README.md' || fail "the version of gzip is missing"
[[ ! -e 'a bundle/show-on-kernel.sh' ]] || fail "nothing was confirmed"
hides_on_sound_state

shows '^seen|seen:' run --setup 'echo old > f' --observe 'cat f' -- sh -c 'echo new > f; sync f .'
hides_on_sound_state

# The user's own scripts go along, by either way to name them.
echo 'grep -qx done "$UNPLUG_ACKS" || exit 0; grep -q new f || { echo "f is stale" >&2; exit 1; }' >check.sh
echo 'touch recovered' >recover.sh
shows 'f is stale' run --setup 'echo old > f' --recover "sh $PWD/recover.sh" \
  --check 'test -e recovered && sh "$UNPLUG_CWD/check.sh"' -- sh -c 'echo new > f; echo done'
cp unplug-out/cases/*.case checked.case
mkdir aside && mv check.sh recover.sh aside
expect 1 'f is stale' 'a bundle/show.sh'
grep -q 'f is stale' 'a bundle/judge-output.txt' || fail "the judge's output is missing"
rm 'a bundle/files/own/check.sh'
expect 3 'fails even on files that have had no crash' 'a bundle/show.sh'

# A case that no longer fails, and bad input, leave no file.
echo true | tee check.sh >aside/check.sh && mv aside/recover.sh .
expect 3 'nothing to bundle' "$unplug" bundle checked.case
expect 2 'must end in .tar.gz' "$unplug" bundle checked.case -o checked.case
expect 2 'check.sh' "$unplug" bundle check.sh
[[ ! -e checked.tar.gz && ! -e check.sh.tar.gz ]] || fail "a bundle was written"

# A server is started, and is gone afterwards.
cat >served.toml <<END
setup = 'echo old > f'
server = 'echo \$\$ > $scratch/server; touch up; exec sleep 1000'
ready = 'test -e up'
command = 'echo new > f; sync f'
serve-for-judge = true
check = 'test -e up && test -s f'
END
shows 'status 1' run served.toml
await test ! -d "/proc/$(cat server)/fd/0"

"$unplug" init python store >/dev/null
shows 'JSONDecodeError|expected:' fuzz store/scenario.toml --seed 1 --no-shrink

shows 'error|ERROR|FATAL|PANIC|expected:' fuzz --target postgres --pg-set fsync=off --seed 1 --no-shrink --jobs 1
[[ -s 'a bundle/finding.sql' && -d 'a bundle/state/base' ]] || fail "the SQL or the cluster is missing"

unpack "$root/tests/fixtures/property-v1.case"
expect 0 '/finding.case$' 'a bundle/show.sh' printenv UNPLUG_CASE

# The kind of a case's finding names the directory, and is no path and no option.
mkdir tmp
for kind in ../moved --version; do
  sed "s|^finding [^ ]*|finding $kind|; s/^end .*/end edited/" "$root/tests/fixtures/property-v1.case" >odd.case
  TMPDIR=$scratch/tmp unpack odd.case
  [[ -z $(ls -A tmp) && -f 'a bundle/README.md' ]] || fail "the kind $kind was not taken as text"
done

unpack "$root/corpus/museum/torn-page-read.case"
[[ -s 'a bundle/calls.txt' && -n $(ls 'a bundle/state') ]] || fail "the engine's calls or state are missing"
PATH=$(dirname "$unplug"):$PATH expect 1 '^1 finding' 'a bundle/show.sh'
