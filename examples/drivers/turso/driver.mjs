// Turso, a rewrite of SQLite. Each action is a statement.
import process from "node:process";
import readline from "node:readline";
import { connect } from "@tursodatabase/database";

const db = await connect("db");
for (const pragma of ["synchronous", "page_size", "cache_size"]) {
  await db.exec(`PRAGMA ${pragma} = ${process.env["UNPLUG_KNOB_" + pragma.toUpperCase()]}`);
}
await db.exec("CREATE TABLE IF NOT EXISTS t (k TEXT PRIMARY KEY, v TEXT)");
console.log(JSON.stringify({ ok: true }));
for await (const line of readline.createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  let rows;
  if (request.op === "write") {
    await db.exec("BEGIN");
    for (const [key, value] of Object.entries(request.changes)) {
      if (value === null) await db.run("DELETE FROM t WHERE k = ?", key);
      else await db.run("REPLACE INTO t (k, v) VALUES (?, ?)", key, value);
    }
    await db.exec("COMMIT");
  } else if (request.op === "read") {
    rows = Object.fromEntries((await db.all("SELECT k, v FROM t")).map((row) => [row.k, row.v]));
  } else {
    await db.exec(request.name);
  }
  console.log(JSON.stringify({ id: request.id, ok: true, rows }));
}
await db.close();
