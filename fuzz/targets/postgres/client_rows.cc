// The client's operations on rows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/copy/copy_writer.h"
#include "engine/copy/value_text.h"
#include "fuzz/targets/postgres/client.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/workload/copy_data.h"
#include "fuzz/workload/operations.h"

namespace unplug::fuzz::postgres {
namespace {

using engine::CopyFormat;
using oracle::Change;

std::string_view PlainText(size_t bytes) {
  static const std::string kText(2 * format::kPageBytes, kPlainCharacter);
  return std::string_view(kText).substr(0, bytes);
}

std::string CopyBytes(engine::CopyOptions options, const std::vector<engine::Row>& rows) {
  options.freeze = false;
  const engine::Schema schema = GeneratedSchema();
  engine::MemoryOutput output;
  engine::CopyWriter writer(output, options, schema);
  for (const engine::Row& row : rows) writer.Write(row);
  writer.Finish();
  return std::move(output.text);
}

}  // namespace

engine::Row Client::MakeRow(uint32_t min_bytes, uint32_t max_bytes) {
  engine::Row row = context_.memory.rows.Make(random_, min_bytes, max_bytes);
  if (context_.knobs.at(kManyNulls) != 0 && random_.OneIn(2)) row[kNumberColumn] = {};
  if (context_.knobs.at(kPlainValues) == 0) return row;
  if (!row[kNumberColumn].is_null()) row[kNumberColumn] = row[kIdColumn];
  row[kBodyColumn].text = PlainText(row[kBodyColumn].text.size());
  return row;
}

void Client::Insert(const Table& table, uint32_t count, uint32_t min_bytes, uint32_t max_bytes) {
  Open(table);
  InsertInto(session_, table.name(), table.name(), count, {min_bytes, max_bytes});
}

void Client::InsertInto(Session& session, const std::string& relation, const std::string& table,
                        uint32_t count, std::pair<uint32_t, uint32_t> bytes) {
  Change change{Change::Kind::kInsert, table};
  std::vector<std::string> values;
  while (values.size() < count) {
    const engine::Row row = MakeRow(bytes.first, bytes.second);
    values.push_back(
        fmt::format("({}, {}, {})", Literal(row[0]), Literal(row[1]), Literal(row[2])));
    change.rows.push_back(context_.memory.rows.Send(row));
  }
  if (values.empty()) return;
  session.Execute(fmt::format("INSERT INTO {} VALUES {}", relation, fmt::join(values, ",\n  ")));
  session.Record(std::move(change));
}

void Client::InsertSeries(const Table& table, uint32_t count) {
  // Two such rows do not fit into a page of a sparse table.
  const engine::Value body = engine::Value::Text(PlainText(table.Has(kSparse) ? 400 : 20));
  Open(table);
  Change change{Change::Kind::kInsert, table.name()};
  const int64_t first = context_.memory.rows.TakeIds(count);
  for (int64_t id = first; id < first + count; ++id)
    change.rows.push_back(
        context_.memory.rows.Send({engine::Value::Integer(id), engine::Value::Integer(id), body}));
  session_.Execute(fmt::format("INSERT INTO {} SELECT id, id, {} FROM generate_series({}, {}) id",
                               table.name(), Literal(body), first, first + count - 1));
  session_.Record(std::move(change));
}

void Client::Copy(const Table& table, uint32_t count, uint32_t max_bytes) {
  engine::CopyOptions options = DrawCopyOptions(random_);
  if (context_.knobs.at(kCopyDialects) == 0) options = {.columns = options.columns};
  // Before version 15, only CSV can have one.
  if (options.format != CopyFormat::kCsv) options.header = engine::CopyHeader::kNone;
  options.freeze = random_.OneIn(10) && !table.Has(kPartitioned);
  const bool filters = random_.OneIn(6);
  const bool volatile_filter = random_.OneIn(6);
  if (options.freeze) {
    CloseCursor();
    Remove(table, true);
  }
  Open(table);

  Change change{options.freeze ? Change::Kind::kInsertFrozen : Change::Kind::kInsert, table.name()};
  const engine::Value default_n = engine::DefaultOf(GeneratedSchema()[1]);
  std::vector<engine::Row> rows;
  while (rows.size() < count) {
    engine::Row& row = rows.emplace_back(MakeRow(0, max_bytes));
    if (options.columns.size() == 2) row[1] = default_n;
    if (!filters || row[0].integer % 3 != 0) change.rows.push_back(context_.memory.rows.Send(row));
  }
  std::string where = filters ? " WHERE id % 3 <> 0" : "";
  if (volatile_filter) where += filters ? " AND random() >= 0" : " WHERE random() >= 0";
  // A script cannot hold binary data.
  const bool binary = options.format == CopyFormat::kBinary;
  engine::CopyOptions shown = options;
  if (binary) shown.format = CopyFormat::kText;
  const std::string data = CopyBytes(options, rows);
  session_.Execute(
      table.CopyStatement(options) + where, data,
      fmt::format("{}{}{};\n{}\\.\n", binary ? "-- sent with FORMAT binary\n" : "",
                  table.CopyStatement(shown), where, binary ? CopyBytes(shown, rows) : data));
  session_.Record(std::move(change));

  if (table.Has(kPartitioned)) Count(kCopyIntoPartitions);
  if (volatile_filter || table.Has(kVolatileDefault) || table.Has(kBeforeTrigger))
    Count(kCopyRowAtATime);
  if (options.freeze) Count(kCopyFreeze);
  if (!where.empty()) Count(kCopyWhere);
}

Answer Client::Scan(const Table& table) {
  Open(table);
  Answer answer = session_.Execute("SELECT id, n, body FROM " + table.name());
  context_.log.readings.emplace_back(session_.ReadingOf(table.name())).seen = answer.Hashes();
  return answer;
}

void Client::ChangeRows(const Table& table, const Operation& operation, bool update) {
  const Answer scan = Scan(table);
  std::vector<engine::Row> rows = scan.Rows();
  if (rows.empty()) return;
  std::ranges::sort(rows, {}, [](const engine::Row& row) { return row[0].integer; });
  // A few rows in a row, or one row in three, or all from some row on, which empties the tail.
  const size_t first = random_.OneIn(4) ? 0 : random_.Below(rows.size());
  const size_t most =
      update || random_.OneIn(3) ? std::max(operation.arguments[kAmountArgument], 1U) : rows.size();
  const std::span chosen = std::span(rows).subspan(first, std::min(most, rows.size() - first));
  const int64_t stride = random_.OneIn(4) ? 3 : 1;
  const engine::Row fresh = MakeRow(0, operation.arguments[kWidthArgument]);
  // Either leaves the indexes of the other alone.
  const size_t column = random_.Between(1, 2);

  Change deleted{Change::Kind::kDelete, table.name()};
  Change inserted{Change::Kind::kInsert, table.name()};
  for (engine::Row row : chosen) {
    if (row[0].integer % stride != 0) continue;
    deleted.rows.push_back(HashOf(row));
    row[column] = fresh[column];
    if (update) inserted.rows.push_back(context_.memory.rows.Send(row));
  }
  const std::string action = update
                                 ? fmt::format("UPDATE {} SET {} = {}", table.name(),
                                               column == 1 ? "n" : "body", Literal(fresh[column]))
                                 : "DELETE FROM " + table.name();
  const uint64_t count =
      session_
          .Execute(fmt::format("{} WHERE id BETWEEN {} AND {}{}", action, chosen.front()[0].integer,
                               chosen.back()[0].integer, stride == 1 ? "" : " AND id % 3 = 0"))
          .rows_affected();
  if (count != deleted.rows.size())
    throw oracle::Violation(
        "snapshot", "a statement changed {} rows of {}, where a scan with the same snapshot saw {}",
        count, table.name(), deleted.rows.size());
  session_.Record(std::move(deleted));
  session_.Record(std::move(inserted));
}

void Client::Churn(uint64_t seed, const std::function<bool()>& goes_on) {
  // The loop runs in the server, and its commits wait for no write, so that it is quick enough to
  // come between any two steps of another backend. It ends when the table grows, which an old
  // snapshot could make it do without bounds.
  constexpr const char* kLoop =
      "DO $$ DECLARE size bigint := pg_relation_size('{0}');\n"
      "  chosen bigint[] := ARRAY(SELECT id FROM {0} ORDER BY hashint8(id + {1}) LIMIT 4);\n"
      "BEGIN WHILE pg_relation_size('{0}') = size\n"
      "    AND clock_timestamp() < statement_timestamp() + '20 ms' LOOP\n"
      "  SET LOCAL synchronous_commit = off;\n"
      "  UPDATE {0} SET id = id WHERE id = ANY (chosen);\n"
      "  COMMIT;\n"
      "END LOOP; END $$";
  constexpr int kMostLoops = 80;
  random_ = faults::Random(seed);
  for (int loops = 0; loops < kMostLoops && goes_on(); sleep_({})) {
    const Table table(context_.knobs, random_.Next());
    if (!session_.Has(table.name())) continue;
    ++loops;
    Attempt(table, [&] {
      session_.ExecuteAside(fmt::format(kLoop, table.LeafName(random_), seed % 1000));
      Count(kRowsChurned);
      Commit();
    });
  }
}

// The locks last to the end of the transaction, so that those of several clients meet.
void Client::LockRows(const Table& table) {
  in_block_ = true;
  Open(table);
  const char* mode =
      random_.Pick(std::array{"KEY SHARE", "KEY SHARE", "SHARE", "NO KEY UPDATE", "UPDATE"});
  session_.Execute(fmt::format("SELECT id FROM {} WHERE id % {} = 0 FOR {} SKIP LOCKED",
                               table.name(), random_.Between(1, 4), mode));
}

void Client::Hold(const Table& table, uint32_t rows) {
  in_block_ = true;
  std::vector<oracle::Reading>& readings = context_.log.readings;
  if (!cursor_) {
    Open(table);
    session_.Execute("DECLARE held NO SCROLL CURSOR FOR SELECT id, n, body FROM " + table.name());
    cursor_ = readings.size();
    readings.emplace_back(session_.ReadingOf(table.name())).complete = false;
  }
  const size_t index = *cursor_;
  const Answer answer =
      session_.Execute(fmt::format("FETCH {} FROM held", std::clamp<uint32_t>(rows, 1, INT32_MAX)));
  const std::vector<engine::Row> fetched = answer.Rows();
  for (const engine::Row& row : fetched) readings[index].seen.push_back(HashOf(row));
  readings[index].complete = fetched.size() < rows;
  if (readings[index].complete) CloseCursor();
}

void Client::CloseCursor() {
  if (std::exchange(cursor_, std::nullopt)) session_.Execute("CLOSE held");
}

}  // namespace unplug::fuzz::postgres
