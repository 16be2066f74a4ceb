"""A driver for unplug, around a toy store that keeps its rows in one file.

Replace the store with your own. unplug sends one request a line, and takes each answer to a write
as a promise that the write outlives a power loss.
"""
import json
import os
import sys


def load() -> dict[str, str]:
    if not os.path.exists("rows.json"):
        return {}
    with open("rows.json") as file:
        return dict(json.load(file))


def save(rows: dict[str, str]) -> None:
    with open("rows.new", "w") as file:
        json.dump(rows, file)
        file.flush()
        # The planted bug: this line is needed.
        # os.fsync(file.fileno())
    os.rename("rows.new", "rows.json")
    directory = os.open(".", os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)


rows = load()
print(json.dumps({"ok": True}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        merged = rows | request["changes"]
        rows = {key: value for key, value in merged.items() if value is not None}
        save(rows)
    elif request["op"] == "read":
        answer["rows"] = rows
    print(json.dumps(answer), flush=True)
