#include "fuzz/targets/postgres/client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/copy/copy_writer.h"
#include "engine/copy/value_text.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/workload/copy_data.h"
#include "fuzz/workload/operations.h"

namespace unplug::fuzz::postgres {
namespace {

using engine::CopyFormat;
using oracle::Change;

bool UsesTable(const Operation& operation) {
  const auto kind = static_cast<OperationKind>(operation.kind);
  return kind <= OperationKind::kVacuum ||
         (kind >= OperationKind::kDrop && kind <= OperationKind::kTruncate) ||
         kind == OperationKind::kIndex;
}

// What a client gets when another has just made or dropped the table, or one of its indexes.
bool IsLostRace(const Message& message) {
  return message.code == "42P01" || message.code == "42P07" || message.code == "42710" ||
         (message.code == "23505" && message.text.find("\"pg_") != std::string::npos);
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

Client::Client(ClientContext& context, std::string name, Connection::Wait wait,
               std::function<void(Seconds)> sleep)
    : context_(context),
      session_(context, std::move(name), std::move(wait)),
      sleep_(std::move(sleep)) {}

void Client::Prepare(const Clients& clients) {
  std::map<std::string, Table> used;
  bool triggers = false;
  for (const std::vector<Operation>& operations : clients) {
    for (const Operation& operation : operations) {
      const Table table(context_.knobs, operation.arguments[kTableArgument]);
      if (UsesTable(operation)) used.emplace(table.name(), table);
      triggers = triggers || table.has_triggers();
    }
  }
  if (const uint64_t kib = context_.knobs.at(kWalFiller); kib > 0)
    session_.ExecuteAside(
        fmt::format("SELECT pg_logical_emit_message(true, 'filler', repeat('.', {}))", kib * 1024));
  if (triggers) session_.ExecuteAside(kTriggerFunction);
  for (const auto& [name, table] : used) {
    Attempt(table, [&, &wanted = table] {
      Open(wanted);
      Commit();
    });
  }
}

void Client::Perform(const std::vector<Operation>& operations,
                     std::vector<faults::Sequence>& begun) {
  for (const Operation& operation : operations) {
    begun.push_back(context_.server.recorder().journal().next_sequence());
    ++context_.tally.operations[std::string(kOperationNames.at(operation.kind))];
    const Table table(context_.knobs, operation.arguments[kTableArgument]);
    Attempt(table, [&] {
      Dispatch(operation, table);
      if (!in_block_ || &operation == &operations.back()) Commit();
    });
  }
}

void Client::Attempt(const Table& table, const std::function<void()>& work) {
  try {
    return work();
  } catch (const SqlError& error) {
    const Message& message = error.message();
    const bool after_fault = context_.server.FaultExplains(message);
    if (error.ends_connection() || !(message.is_contention() || after_fault ||
                                     (IsLostRace(message) && session_.IsContested(table.name()))))
      throw;
    if (after_fault) Count(kWorkAfterIoError);
    if (message.is_contention() && message.code != "55P03")
      Count(message.code == "40001"   ? kSerializationFailure
            : message.code == "40P01" ? kDeadlock
                                      : kNoUnpinnedBuffer);
  }
  Rollback();
}

void Client::Dispatch(const Operation& operation, const Table& table) {
  const uint32_t amount = operation.arguments[kAmountArgument];
  const uint32_t width = operation.arguments[kWidthArgument];
  random_ = faults::Random(operation.arguments[kVariantArgument]);
  switch (const auto kind = static_cast<OperationKind>(operation.kind)) {
    case OperationKind::kInsert:
      return Insert(table, amount, 0, width);
    case OperationKind::kExtend:
      return Insert(table, amount, kPageFillingTextBytes, kPageFillingTextBytes);
    case OperationKind::kCopy:
    case OperationKind::kCopyFile:
      return Copy(table, amount, width);
    case OperationKind::kUpdate:
    case OperationKind::kDelete:
      return Rewrite(table, operation, kind == OperationKind::kUpdate);
    case OperationKind::kScan:
      Scan(table);
      return;
    case OperationKind::kCursor:
      return Hold(table, amount);
    case OperationKind::kVacuum:
      return Vacuum(table);
    case OperationKind::kCheckpoint:
      return session_.ExecuteAside("CHECKPOINT");
    case OperationKind::kCreate:
      return Open(table);
    case OperationKind::kDrop:
    case OperationKind::kTruncate:
      return Remove(table, kind == OperationKind::kTruncate);
    case OperationKind::kBegin:
    case OperationKind::kCommit:
      in_block_ = kind == OperationKind::kBegin;
      return;
    case OperationKind::kRollback:
      return Rollback();
    case OperationKind::kSleep:
      return sleep_(std::chrono::microseconds(std::min<uint32_t>(amount, 1'000'000)));
    case OperationKind::kIndex:
      return Index(table);
    default:
      throw std::logic_error("an operation that only the engine has");
  }
}

void Client::Commit() {
  cursor_.reset();
  in_block_ = false;
  session_.Commit();
}

void Client::Rollback() {
  cursor_.reset();
  in_block_ = false;
  session_.Rollback();
}

void Client::Open(const Table& table) {
  if (session_.Has(table.name())) return;
  session_.Define(table.name());
  for (const std::string& statement : table.Definition()) session_.Execute(statement);
  session_.Record({Change::Kind::kCreate, table.name()});
}

void Client::Remove(const Table& table, bool truncate) {
  if (!session_.Has(table.name())) return;
  CloseCursor();
  if (!truncate) session_.Define(table.name());
  session_.Execute(fmt::format("{} TABLE {}", truncate ? "TRUNCATE" : "DROP", table.name()));
  session_.Record({Change::Kind::kDrop, table.name()});
  if (truncate) session_.Record({Change::Kind::kCreate, table.name()});
}

void Client::Index(const Table& table) {
  Open(table);
  CloseCursor();
  session_.Define(table.name());
  const char* column = random_.Pick(std::array{"id", "n"});
  if (const uint64_t choice = random_.Below(5); choice == 0) {
    session_.Execute(fmt::format("DROP INDEX IF EXISTS {}_by_{}", table.name(), column));
  } else if (choice == 1 && !table.Has(kPartitioned)) {
    session_.Execute("REINDEX TABLE " + table.name());
  } else {
    session_.Execute(
        fmt::format("CREATE INDEX IF NOT EXISTS {0}_by_{1} ON {0} ({1})", table.name(), column));
  }
}

void Client::Insert(const Table& table, uint32_t count, uint32_t min_bytes, uint32_t max_bytes) {
  Open(table);
  Change change{Change::Kind::kInsert, table.name()};
  std::vector<std::string> values;
  while (values.size() < count) {
    const engine::Row row = context_.rows.Make(random_, min_bytes, max_bytes);
    values.push_back(
        fmt::format("({}, {}, {})", Literal(row[0]), Literal(row[1]), Literal(row[2])));
    change.rows.push_back(context_.rows.Send(row));
  }
  if (values.empty()) return;
  session_.Execute(
      fmt::format("INSERT INTO {} VALUES {}", table.name(), fmt::join(values, ",\n  ")));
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
    engine::Row& row = rows.emplace_back(context_.rows.Make(random_, 0, max_bytes));
    if (options.columns.size() == 2) row[1] = default_n;
    if (!filters || row[0].integer % 3 != 0) change.rows.push_back(context_.rows.Send(row));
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
  oracle::Reading& reading = context_.log.readings.emplace_back(session_.ReadingOf(table.name()));
  for (const engine::Row& row : answer.Rows()) reading.seen.push_back(HashOf(row));
  return answer;
}

void Client::Rewrite(const Table& table, const Operation& operation, bool update) {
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
  const engine::Row fresh = context_.rows.Make(random_, 0, operation.arguments[kWidthArgument]);
  // Either leaves the indexes of the other alone.
  const size_t column = random_.Between(1, 2);

  Change deleted{Change::Kind::kDelete, table.name()};
  Change inserted{Change::Kind::kInsert, table.name()};
  for (engine::Row row : chosen) {
    if (row[0].integer % stride != 0) continue;
    deleted.rows.push_back(HashOf(row));
    row[column] = fresh[column];
    if (update) inserted.rows.push_back(context_.rows.Send(row));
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

void Client::Vacuum(const Table& table) {
  Commit();
  if (!session_.Has(table.name())) return;
  const char* options =
      random_.Pick(std::array{"", "", "", "", "", " (DISABLE_PAGE_SKIPPING)", " (TRUNCATE off)",
                              " (FREEZE)", " (FREEZE)", " (ANALYZE)", " (FULL)"});
  // Now and then the catalogs too.
  session_.ExecuteAside(random_.OneIn(24) ? "VACUUM"
                                          : fmt::format("VACUUM{} {}", options, table.name()));
}

}  // namespace unplug::fuzz::postgres
