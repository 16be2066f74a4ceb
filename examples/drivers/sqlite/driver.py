"""SQLite. Each knob is a pragma, and each action a statement."""
import json
import os
import sqlite3
import sys

db = sqlite3.connect("db")
for pragma in "synchronous", "page_size", "auto_vacuum", "cache_size", "journal_mode":
    db.execute(f"PRAGMA {pragma} = {os.environ['UNPLUG_KNOB_' + pragma.upper()]}")
db.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value TEXT)")
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        with db:
            db.executemany("REPLACE INTO rows VALUES (?, ?)", request["changes"].items())
            db.execute("DELETE FROM rows WHERE value IS NULL")
    elif request["op"] == "read":
        answer["rows"] = dict(db.execute("SELECT key, value FROM rows"))
    else:
        db.execute(request["name"]).fetchall()
    print(json.dumps(answer), flush=True)
db.close()
