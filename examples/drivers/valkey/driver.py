"""Valkey. The same driver serves for Redis."""
import json
import sys
import time
from typing import Any

import redis

db: Any = redis.Redis(unix_socket_path="socket", decode_responses=True)
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        transaction = db.pipeline()
        for key, value in request["changes"].items():
            if value is None:
                transaction.delete(key)
            else:
                transaction.set(key, value)
        transaction.execute()
    elif request["op"] == "read":
        keys = db.keys()
        answer["rows"] = dict(zip(keys, db.mget(keys)))
    else:
        # A rewrite goes on beside the writes that follow, but not beside another action.
        while db.info("persistence")["aof_rewrite_in_progress"]:
            time.sleep(0.01)
        db.execute_command(request["name"])
    print(json.dumps(answer), flush=True)
db.close()
