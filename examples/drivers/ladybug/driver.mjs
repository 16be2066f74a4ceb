// LadybugDB, a graph database. Each action is a statement.
import process from "node:process";
import readline from "node:readline";
import ladybug from "@ladybugdb/core";

// As in its Python interface, a log that is cut off is replayed as far as it is whole.
const throwOnWalReplayFailure = false;
const database = new ladybug.Database("db", 1 << 28, true, false, 1 << 30, true,
  Number(process.env.UNPLUG_KNOB_CHECKPOINT_THRESHOLD), throwOnWalReplayFailure);
const db = new ladybug.Connection(database, 1);
db.querySync("CREATE NODE TABLE IF NOT EXISTS T (k STRING PRIMARY KEY, v STRING)");
console.log(JSON.stringify({ ok: true }));
for await (const line of readline.createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  let rows;
  if (request.op === "write") {
    db.querySync("BEGIN TRANSACTION");
    for (const [k, v] of Object.entries(request.changes)) {
      if (v === null) db.executeSync(db.prepareSync("MATCH (t:T {k: $k}) DELETE t"), { k });
      else db.executeSync(db.prepareSync("MERGE (t:T {k: $k}) SET t.v = $v"), { k, v });
    }
    db.querySync("COMMIT");
  } else if (request.op === "read") {
    const found = db.querySync("MATCH (t:T) RETURN t.k AS k, t.v AS v").getAllSync();
    rows = Object.fromEntries(found.map((row) => [row.k, row.v]));
  } else {
    db.querySync(request.name);
  }
  console.log(JSON.stringify({ id: request.id, ok: true, rows }));
}
db.closeSync();
database.closeSync();
