"""A driver whose store is a log of writes, with the fault that its argument names."""
import json
import os
import sys
import time

fault = sys.argv[1]
path = sys.argv[2] if fault == "outside" else "log"
rows = {}


def apply(changes):
    for key, value in changes.items():
        rows.pop(key, None)
        if value is not None:
            rows[key] = value


log = open(path, "a+b")
log.seek(0)
sound = 0
for line in log:
    if not line.endswith(b"\n") or b"\0" in line:
        if fault == "intolerant":
            sys.exit("the log is damaged")
        if fault == "invents":
            rows["\0odd"] = ""
        break
    apply(json.loads(line))
    sound += len(line)
log.truncate(sound)
os.fsync(log.fileno())
os.fsync(os.open(".", os.O_RDONLY))
if fault == "banner":
    print("Welcome to the store")
print('{"ok": true}', flush=True)

for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "read":
        answer["rows"] = {} if fault == "forgets" else rows
    elif request["op"] == "action":
        answer.update(ok=request["name"] == os.environ.get("UNPLUG_KNOB_VERB"), error="no such")
    elif fault == "dies":
        sys.exit("out of luck")
    elif fault == "hangs":
        time.sleep(1000)
    elif fault == "floods":
        for _ in range(1024):
            sys.stdout.write("x" * (1 << 20))
    else:
        parts = [request["changes"]]
        if fault == "not-atomic":
            parts = [{key: value} for key, value in request["changes"].items()]
        for changes in parts:
            log.write(json.dumps(changes).encode() + b"\n")
            log.flush()
            if fault not in ("no-sync", "syncs-late"):
                os.fsync(log.fileno())
            apply(changes)
        answer["ok"] = fault != "unsure" or request["id"] % 2 == 1
    for _ in range(2 if fault == "twice" else 1):
        print(json.dumps(answer), flush=True)
    if fault == "syncs-late":
        os.fsync(log.fileno())
