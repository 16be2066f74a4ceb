"""MariaDB, with InnoDB. Each action is a statement."""
import json
import sys

import pymysql

db = pymysql.connect(unix_socket="socket", autocommit=True)
cursor = db.cursor()
cursor.execute("CREATE DATABASE IF NOT EXISTS store")
cursor.execute("USE store")
cursor.execute("CREATE TABLE IF NOT EXISTS t (k VARCHAR(64) PRIMARY KEY, v LONGTEXT)")
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        db.begin()
        cursor.executemany("REPLACE INTO t (k, v) VALUES (%s, %s)", request["changes"].items())
        cursor.execute("DELETE FROM t WHERE v IS NULL")
        db.commit()
    elif request["op"] == "read":
        cursor.execute("SELECT k, v FROM t")
        answer["rows"] = dict(cursor.fetchall())
    else:
        cursor.execute(request["name"])
    print(json.dumps(answer), flush=True)
db.close()
