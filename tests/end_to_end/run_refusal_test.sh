#!/usr/bin/env bash
# Where unplug run can give no verdict, or a weak one, it says why.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

run() {
  expect "$1" "$2" "$unplug" run --max-states 50 "${@:3}"
}
save=(--setup 'echo 0 > f' -- sh -c 'echo 1 > t; sync t; mv t f; sync .')

run 3 '"no-such-program" was not found' -- no-such-program
run 3 '"./no-such-program" was not found' -- ./no-such-program
touch here
run 3 'is not executable' -- ./here
run 3 'hint: "here" is in the directory where unplug was started' -- gzip here
run 3 'command failed with no crash: it exited with status 7' -- sh -c 'echo > f; echo oops >&2; exit 7'
grep -q '| oops' stderr
jq -e '.error | test("status 7")' unplug-out/summary.json
run 3 'died of a signal' -- sh -c 'kill 0'
run 3 'the command hangs' --timeout 0.5s -- sleep 100
run 3 '--setup failed' --setup false -- true
run 3 '--setup hangs' --timeout 0.5s --setup 'sleep 100' -- true
run 3 'wrote nothing' -- true
run 3 "wrote nothing.*outside: $scratch/elsewhere" -- sh -c "echo > $scratch/elsewhere"
run 3 'longer than the limit' -- truncate -s 9G f
run 3 'judge fails with no crash.*the end' --check false "${save[@]}"
run 3 'judge fails with no crash.*the start' --check 'grep 1 f' "${save[@]}"
run 3 'judge fails with no crash.*did not end' --timeout 0.5s --observe 'sleep 100' "${save[@]}"

run 3 'prints the same at every promise' --observe 'echo ok' "${save[@]}"
run 3 'two different things' --observe 'cat f; date +%N' "${save[@]}"
run 1 'the line "saved"' --setup 'echo 0 > f' -- sh -c 'echo 1 > t; sync t; mv t f; printf saved; sync .'
run 0 'none of these --faults changed any state' --faults tear "${save[@]}"
run 3 'removed or moved the disk' -- sh -c 'echo > f; rm -r "$UNPLUG_DIR"'
# A pipe makes the program hold its line back until it is true.
early=(--setup ': > f' -- /usr/bin/python3 -BIc 'import os; f = os.open("f", os.O_WRONLY); os.write(f, b"1"); print("saved"); os.fsync(f)')
run 1 'the line "saved"' --allow-partial "${early[@]}"
run 1 'all promises came after the last write' --stdout pipe "${early[@]}"
run 0 'wrote files outside' --setup 'echo 0 > f' -- sh -c "echo > $scratch/elsewhere; ${save[5]}"
run 0 'left running were killed' --setup 'echo 0 > f' -- sh -c "sleep 100 & ${save[5]}"

run 2 'no command' --check true
run 2 'put -- before the command' gzip f
run 2 'not both' --check true --observe true -- true
run 2 'is malformed' --promise '(' -- true
run 1 '^corrupt' --promise '(a*)*b' -- sh -c 'echo a > f; echo aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'
run 2 'takes a directory' --from missing -- true
run 2 'no such user' --user no-such-user -- true
run 2 '--timeout takes a duration' --timeout soon -- true
run 2 'does not know "zfs"' --confirm zfs -- true

scenario() {
  printf '%s\n' '# a scenario' 'command = "echo > f"' "$2" >s.toml
  run 2 "s.toml: line 3: $1" s.toml
}
scenario '"chek" is no known key' 'chek = "true"'
scenario '"allow-loss" takes true or false' 'allow-loss = "yes"'
scenario '"fs" is wrong' 'fs = "zfs"'
scenario '"check" is empty' 'check = ""'
scenario 'this is not TOML' 'check = true false'

server() {
  printf '%s\n' 'command = "echo > f"' "server = '$2'" "ready = '$3'" 'timeout = "1s"' >s.toml
  run 3 "$1" s.toml
}
server 'exited with status 4 before it was ready' 'exit 4' false
server 'not ready within' 'sleep 100' false
server 'after its stop signal, hangs' 'trap "" TERM; touch up; sleep 100' 'test -e up'

# As an editor on Windows would save it, and with a flag that overrides it.
mkdir -p project/data
seq 9 >project/data/f
printf '\357\273\277from = "data"\r\n\r\ncommand = """\r\ncp f g\r\nsed -i s/1/x/ f\r\nrm g"""\r\nfaults = ["lose", "tear"]\r\nfs = "xfs"\r\n' >project/s.toml
run 1 '^corrupt' project/s.toml
run 0 'Nothing found' project/s.toml --fs ext4 --faults lose --allow-loss

unshare --mount true || unshare --map-root-user --mount true || skip "judges run side by side only in namespaces"
# A judge that fails only beside another is no finding.
run 0 'unreliable until it ran alone' --jobs 2 --setup 'echo 0 > f' \
  --check "test -s f && mkdir $scratch/lock && sleep 0.2 && rmdir $scratch/lock" -- sh -c 'echo 1 > t; sync t; mv t f; sync .'
# Judges that listen on one port each have a network of their own.
listen='import socket, time; s = socket.create_server(("127.0.0.1", 47123)); time.sleep(0.1); open("f")'
run 0 'Nothing found' --jobs 2 --check "/usr/bin/python3 -BIc '$listen'" "${save[@]}"
! grep warning stderr || fail "the judges shared a port"

# A line that never ends is refused by its length, unless it is no promise.
long_line='echo 1 > t; sync t; mv t f; sync .; head -c 17M /dev/zero'
expect 3 'a line of more than the limit of 16 MiB' "$release" run --stdout pipe -- sh -c "$long_line"
expect 0 '^Nothing found' "$release" run --stdout pipe --promise none -- sh -c "$long_line"
