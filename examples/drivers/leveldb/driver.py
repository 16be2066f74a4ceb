"""LevelDB."""
import json
import os
import sys

import plyvel

db = plyvel.DB(".", create_if_missing=True,
               write_buffer_size=int(os.environ["UNPLUG_KNOB_WRITE_BUFFER"]))
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        with db.write_batch(sync=os.environ["UNPLUG_KNOB_SYNC"] == "true") as batch:
            for key, value in request["changes"].items():
                if value is None:
                    batch.delete(key.encode())
                else:
                    batch.put(key.encode(), value.encode())
    elif request["op"] == "read":
        answer["rows"] = {key.decode(): value.decode() for key, value in db}
    else:
        db.compact_range()
    print(json.dumps(answer), flush=True)
db.close()
