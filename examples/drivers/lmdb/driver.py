"""LMDB."""
import json
import os
import sys

import lmdb

env = lmdb.open("db", subdir=False, map_size=1 << 26,
                sync=os.environ["UNPLUG_KNOB_SYNC"] == "true")
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        with env.begin(write=True) as transaction:
            for key, value in request["changes"].items():
                if value is None:
                    transaction.delete(key.encode())
                else:
                    transaction.put(key.encode(), value.encode())
    elif request["op"] == "read":
        with env.begin() as transaction:
            answer["rows"] = {key.decode(): value.decode() for key, value in transaction.cursor()}
    else:
        env.set_mapsize(env.info()["map_size"] + (1 << 20))
    print(json.dumps(answer), flush=True)
env.close()
