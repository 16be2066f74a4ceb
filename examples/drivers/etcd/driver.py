"""etcd, through its JSON gateway."""
import http.client
import json
import sys
from base64 import b64decode, b64encode
from typing import Any

connection = http.client.HTTPConnection("127.0.0.1", 42379)


def post(path: str, **body: Any) -> Any:
    connection.request("POST", "/v3/" + path, json.dumps(body))
    response = connection.getresponse()
    if response.status != 200:
        raise OSError(response.read().decode())
    return json.load(response)


def encode(text: str) -> str:
    return b64encode(text.encode()).decode()


print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        post("kv/txn", success=[
            {"request_delete_range": {"key": encode(key)}} if value is None else
            {"request_put": {"key": encode(key), "value": encode(value)}}
            for key, value in request["changes"].items()])
    elif request["op"] == "read":
        found = post("kv/range", key=encode("!"), range_end=encode("\x7f")).get("kvs", [])
        answer["rows"] = {b64decode(row["key"]).decode(): b64decode(row.get("value", "")).decode()
                          for row in found}
    elif request["name"] == "compact":
        # etcd compacts a revision only once, so this makes a new one, with a key that is no row.
        revision = post("kv/put", key=encode("\x7f"))["header"]["revision"]
        post("kv/compaction", revision=revision, physical=True)
    else:
        post("maintenance/defragment")
    print(json.dumps(answer), flush=True)
