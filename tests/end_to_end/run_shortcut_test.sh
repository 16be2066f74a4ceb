#!/usr/bin/env bash
# unplug run spares its judge work, by warm starts and by skipping states, and no verdict changes.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

rows='for i in 1 2 3 4 5 6 7 8; do echo "row $i" >> log; sync log; echo "row $i"; done'
few=(--setup 'touch log' --jobs 1 --max-states 60)
safe=(-- sh -c "$rows")

# slow.py MODE: a judge with a slow start. What it does before and after that depends on the mode.
cat >slow.py <<'END'
import os, queue, sys, threading, time
mode, first_pid = sys.argv[1], os.getpid()
questions, answers = queue.Queue(), queue.Queue()
def serve():
    answers.put(set(open(questions.get(), errors="replace")))
if mode == "threads":
    threading.Thread(target=serve).start()


exited = os.environ["UNPLUG_EXITED"] == "1"
time.sleep(0.5 if mode == "slower" else 0.04)
promised = set(open(os.environ["UNPLUG_ACKS"]))
questions.put("log")
if mode != "threads":
    serve()
if mode == "pid" and os.getpid() != first_pid:
    sys.exit("this is a copy")
if mode == "abort" and promised - answers.queue[0]:
    os.abort()
assert not exited or len(promised) == 8
sys.exit("a row is lost" if promised - answers.get() else 0)
END
slow="/usr/bin/python3 -S $scratch/slow.py"

# On a busy machine a shell may still be running when its child syncs. That takes a further
# recording, which changes the digest.
cat >one_task.py <<'END'
import os
log = os.open("log", os.O_WRONLY | os.O_APPEND)
for i in range(1, 9):
    os.write(log, b"row %d\n" % i)
    os.fsync(log)
    os.write(1, b"row %d\n" % i)
END
one_task=(-- /usr/bin/python3 -S "$scratch/one_task.py")

# A judge goes on from its first touch, also with threads, and below a shell that waits for it.
for judge in "exec $slow plain" "$slow threads" "$slow plain && test -e log"; do
  run 0 '^ *judge runs.* warm' "${few[@]}" --check "$judge" "${one_task[@]}"
  holds '.judgings.warm > .judgings.cold and .microseconds.judging > 0'
  warm_digest=$(jq .digest unplug-out/summary.json)
done
run 0 '^ *time.*waiting for the judge' "${few[@]}" --cold --check "$judge" "${one_task[@]}"
holds ".judgings.warm == null and .digest == $warm_digest"

# What a warm judge finds is reported as a cold one has it.
late='for i in 1 2 3 4 5 6 7 8; do echo "row $i" >> log; echo "row $i"; sync log; done'
for mode in plain abort; do
  run 1 'check-failed' "${few[@]}" --keep-going --check "$slow $mode" -- sh -c "$late"
  holds '.judgings.warm > 0'
  warm=$(jq -c '[.findings[] | .id, .seen, .count]' unplug-out/summary.json)
  run 1 'check-failed' "${few[@]}" --keep-going --cold --check "$slow $mode" -- sh -c "$late"
  holds "[.findings[] | .id, .seen, .count] == $warm"
done

# Where a copy cannot work, it says why. The promises are part of the state.
fewer=(--setup 'touch log' --jobs 1 --max-states 6)
run 3 'starts cold for each state: .*side by side' "${fewer[@]}" --check "$slow slower 2>&1 | { ! grep .; }" "${safe[@]}"
run 3 'starts cold for each state: it touches the state at once' "${fewer[@]}" \
  --check "read -r _ < \$UNPLUG_ACKS; $slow slower" "${safe[@]}"
holds '.judgings.warm == null'

# A copy that fails where a cold run passes gives no finding.
run 0 'started anew, with no warm starts' "${few[@]}" --check "$slow pid" "${safe[@]}"
! pgrep -f "$scratch/slow.py" || fail 'a frozen judge is left'

# States that differ only in a file that the judge never reads are judged once.
noisy='for i in $(seq 30); do seq $i 900 > scratch$((i % 3)); done; echo row >> log; [ $0 = unsafe ] || sync log; echo row'
only_log='! grep -avxFf log "$UNPLUG_ACKS" && { [ -s log ] || [ ! -s "$UNPLUG_ACKS" ]; }'
run 0 'skipped as equal' --setup 'touch log' --check "$only_log" -- sh -c "$noisy" safe
holds '.judgings.skipped > 3 * .judgings.cold'
run 1 'check-failed' --setup 'touch log' --check "$only_log" -- sh -c "$noisy" unsafe

# That holds for a command and a judge with AddressSanitizer too, whose leak check bears no tracer.
echo 'int main() {}' | "$("$root/scripts/find-clang.sh")" -fsanitize=address -xc -o sanitized -
run 0 'skipped as equal' --setup 'touch log' --check "$scratch/sanitized && $only_log" -- \
  sh -c "$scratch/sanitized && { $noisy; }" safe

# A judge whose looks vary loses that.
run 0 'on every state: it has looked at different things' --setup 'touch log' \
  --check "test -e \"name\$(date +%N)\"; $only_log" -- sh -c "$noisy" safe

# --after leaves out the crashes before a promise.
early='echo 1 > f; echo ready; sync f; echo go; echo 2 > t; sync t; mv t f; sync .; echo saved'
run 1 '^(lost|corrupt)' "${old[@]}" --observe 'cat f' -- sh -c "$early"
run 0 'Nothing found.*go' "${old[@]}" --observe 'cat f' --after '^go$' -- sh -c "$early"
run 1 '^(lost|corrupt)' "${old[@]}" --observe 'cat f' --after ready -- sh -c "$early"
run 3 '--after' "${old[@]}" --observe 'cat f' --after never -- sh -c "$early"
run 2 '--after' "${old[@]}" --after '(' -- true

# The recorder shares a core with a busy program, which never sees that.
run 1 '^(lost|corrupt)' "${old[@]}" --ignore "$scratch/cores" -- \
  sh -c 'dd if=/dev/zero of=f bs=1 count=5000 2>/dev/null; nproc > "$0"' "$scratch/cores"
expect_equal "$(nproc)" "$(cat cores)"
