"""H2, in a Java machine inside this process. Each action is a statement."""
import json
import os
import sys

import jpype
import jpype.dbapi2

jpype.startJVM("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
               classpath=["/usr/share/java/h2.jar"], convertStrings=True)
db = jpype.dbapi2.connect("jdbc:h2:./db;TRACE_LEVEL_FILE=0")
cursor = db.cursor()
cursor.execute("CREATE TABLE IF NOT EXISTS t (k VARCHAR PRIMARY KEY, v VARCHAR)")
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        for key, value in request["changes"].items():
            if value is None:
                cursor.execute("DELETE FROM t WHERE k = ?", (key,))
            else:
                cursor.execute("MERGE INTO t (k, v) VALUES (?, ?)", (key, value))
        db.commit()
        cursor.execute(os.environ["UNPLUG_KNOB_AFTER_COMMIT"])
    elif request["op"] == "read":
        answer["rows"] = dict(cursor.execute("SELECT k, v FROM t").fetchall())
    else:
        cursor.execute(request["name"])
    print(json.dumps(answer), flush=True)
db.connection.createStatement().execute(os.environ["UNPLUG_KNOB_SHUTDOWN"])
