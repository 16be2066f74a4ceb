"""MongoDB. A server on its own changes one document atomically."""
import json
import os
import sys
from typing import Any

import pymongo

client: pymongo.MongoClient[dict[str, Any]] = pymongo.MongoClient(
    "127.0.0.1", 47017, journal=os.environ["UNPLUG_KNOB_JOURNAL"] == "true")
rows = client.store.rows
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        [(key, value)] = request["changes"].items()
        if value is None:
            rows.delete_one({"_id": key})
        else:
            rows.replace_one({"_id": key}, {"value": value}, upsert=True)
    elif request["op"] == "read":
        answer["rows"] = {row["_id"]: row["value"] for row in rows.find()}
    elif request["name"] == "checkpoint":
        client.admin.command("fsync")
    else:
        index = rows.create_index([("value", pymongo.HASHED)])
        if request["name"] == "compact":
            client.store.command("compact", "rows")
        else:
            rows.drop_index(index)
    print(json.dumps(answer), flush=True)
client.close()
