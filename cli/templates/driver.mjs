// A driver for unplug, around a toy store that keeps its rows in one file.
//
// Replace the store with your own. unplug sends one request a line, and takes each answer to a write
// as a promise that the write outlives a power loss.
import fs from "node:fs";
import process from "node:process";
import readline from "node:readline";

/** @returns {Record<string, string>} */
function load() {
  return fs.existsSync("rows.json") ? JSON.parse(fs.readFileSync("rows.json", "utf8")) : {};
}

/** @param {Record<string, string>} rows */
function save(rows) {
  const file = fs.openSync("rows.new", "w");
  fs.writeFileSync(file, JSON.stringify(rows));
  // The planted bug: this line is needed.
  // fs.fsyncSync(file);
  fs.closeSync(file);
  fs.renameSync("rows.new", "rows.json");
  const directory = fs.openSync(".", "r");
  fs.fsyncSync(directory);
  fs.closeSync(directory);
}

const rows = load();
console.log(JSON.stringify({ ok: true }));
for await (const line of readline.createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.op === "write") {
    for (const [key, value] of Object.entries(request.changes)) {
      if (value === null) delete rows[key];
      else rows[key] = value;
    }
    save(rows);
  }
  const answer = { id: request.id, ok: true, rows: request.op === "read" ? rows : undefined };
  console.log(JSON.stringify(answer));
}
