// DuckDB. Each action is a statement.
import process from "node:process";
import readline from "node:readline";
import { DuckDBInstance } from "@duckdb/node-api";

const instance = await DuckDBInstance.create("db", {
  autoinstall_known_extensions: "false",
  checkpoint_threshold: String(process.env.UNPLUG_KNOB_CHECKPOINT_THRESHOLD),
});
const db = await instance.connect();
await db.run("CREATE TABLE IF NOT EXISTS t (k TEXT PRIMARY KEY, v TEXT)");
console.log(JSON.stringify({ ok: true }));
for await (const line of readline.createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  let rows;
  if (request.op === "write") {
    await db.run("BEGIN");
    for (const [key, value] of Object.entries(request.changes)) {
      if (value === null) await db.run("DELETE FROM t WHERE k = ?", [key]);
      else await db.run("INSERT OR REPLACE INTO t (k, v) VALUES (?, ?)", [key, value]);
    }
    await db.run("COMMIT");
  } else if (request.op === "read") {
    rows = Object.fromEntries((await db.runAndReadAll("SELECT k, v FROM t")).getRows());
  } else {
    await db.run(request.name);
  }
  console.log(JSON.stringify({ id: request.id, ok: true, rows }));
}
db.closeSync();
instance.closeSync();
