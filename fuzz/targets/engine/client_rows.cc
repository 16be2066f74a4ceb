// A simulated client's work on rows.
#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/targets/engine/client.h"
#include "fuzz/workload/mistakes.h"
#include "fuzz/workload/tables.h"
#include "oracle/violation.h"

namespace unplug::fuzz {
namespace {

using engine::ErrorCode;
using oracle::Change;
using oracle::Violation;

// Whether the class of the error's SQLSTATE is bad data, a broken constraint, a bad statement, or a
// limit.
bool BlamesTheInput(const engine::Error& error) {
  constexpr std::array<std::string_view, 4> kClasses = {"22", "23", "42", "54"};
  return std::ranges::count(kClasses, std::string_view(error.sqlstate(), 2)) > 0;
}

// Copies the table out, reads that text back, and returns what `hash` makes of each row.
oracle::Rows CopyOutAndReadBack(engine::Session& session, const engine::TablePtr& table,
                                const engine::CopyOptions& options,
                                oracle::RowHash (*hash)(const engine::Row&)) {
  engine::MemoryOutput output;
  session.CopyTo(table, options, output);
  engine::MemoryInput input(output.text);
  oracle::Rows rows;
  for (engine::CopyReader reader(input, options, table->schema); reader.Next();)
    rows.push_back(hash(reader.row()));
  return rows;
}

oracle::RowHash HashOfBody(const engine::Row& row) { return HashOf({row[kBodyColumn]}); }

}  // namespace

void Client::Insert(const std::string& name, uint32_t count, uint32_t min_bytes,
                    uint32_t max_bytes) {
  const engine::TablePtr table = Open(name);
  oracle::Rows rows;
  engine::RowBatch batch;
  for (uint32_t i = 0; i < count; ++i) {
    const engine::Row row =
        context_.run_state.rows.Make(random_, min_bytes, max_bytes, IsPartitioned(name));
    if (i == 0)
      Say("insert {} into {}, from row {} on", Counted(count, "row"), name, row[0].integer);
    batch.Add(table->schema, row);
    rows.push_back(context_.run_state.rows.Send(row));
  }
  session_.Insert(table, batch);
  Record(Change::Kind::kInsert, name, std::move(rows));
}

void Client::Copy(const std::string& name, CopyData data) {
  data.options.freeze = random_.OneIn(12) && !IsPartitioned(name);
  if (data.options.freeze) Remove(name, true);
  const engine::TablePtr table = Open(name);
  // Generated data with no text stands for rows that have none.
  if (name != UserFile::kTable && data.options.columns.size() == 1 &&
      table->schema[kBodyColumn].default_text)
    return;
  Say("copy {} ({} bytes) into {}{}{}", Counted(data.rows.size(), "row"), data.bytes.size(), name,
      data.options.freeze ? ", frozen" : "", data.flaw ? ", with " + *data.flaw : "");
  // A row's entries in deep B-trees take some hundreds of steps.
  constexpr uint64_t kStepsPerRow = 1000;
  context_.machine.scheduler.Allow(data.rows.size() * kStepsPerRow);
  engine::MemoryInput input(data.bytes, random_.Pick(std::array<size_t, 3>{61, 4096, SIZE_MAX}));
  try {
    session_.CopyFrom(table, data.options, input, data.filter);
  } catch (const engine::Error& error) {
    if (!data.flaw || !BlamesTheInput(error)) throw;
    Say("error: {}", error.what());
    Rollback();
    return;
  }
  if (data.flaw) throw Violation("phantom-row", "COPY accepted data with {}", *data.flaw);
  Record(data.options.freeze ? Change::Kind::kInsertFrozen : Change::Kind::kInsert, name,
         std::move(data.rows));
}

void Client::CopyFile(uint32_t rows) {
  RunState& run_state = context_.run_state;
  CopyData data =
      run_state.user_file->Take(run_state.rows, random_, rows, run_state.user_bytes_left);
  run_state.user_bytes_left -=
      std::min(run_state.user_bytes_left,
               data.bytes.size() + data.rows.size() * sizeof(format::TupleHeader));
  Copy(UserFile::kTable, std::move(data));
}

void Client::Scan(const std::string& name, bool narrow) {
  Say("scan {}", name);
  for (HeldCursor scan = OpenCursor(name, narrow); Fetch(scan);) {
  }
}

void Client::CopyOut(const std::string& name) {
  Say("copy the rows of {} out", name);
  engine::CopyOptions options = DrawCopyOptions(random_);
  if (options.columns.size() == 2) return CopyBodiesOut(name, options);
  options.columns.clear();
  const engine::TablePtr table = Open(name);
  const oracle::Rows seen = CopyOutAndReadBack(session_, table, options, HashOf);
  context_.model.CheckScan(name, Expect(name), seen, true);
}

void Client::CopyBodiesOut(const std::string& name, engine::CopyOptions options) {
  const engine::TablePtr table = Open(name);
  options.columns = {table->schema[kBodyColumn].name};
  const oracle::Rows copied = CopyOutAndReadBack(session_, table, options, HashOfBody);
  oracle::Rows scanned;
  for (HeldCursor scan = OpenCursor(name, /*narrow=*/false); Fetch(scan);)
    scanned.push_back(HashOfBody(scan.cursor->row()));
  if (oracle::Digest(copied) != oracle::Digest(scanned))
    throw Violation("snapshot", "COPY TO gives other text for {} than a scan does", name);
}

Client::HeldCursor Client::OpenCursor(const std::string& name, bool narrow) {
  const engine::TablePtr table = Open(name);
  // Its partitions are locked only by a cursor, and until then may be truncated.
  HeldCursor held{name, std::make_unique<engine::Cursor>(session_, table), Expect(name)};
  if (!narrow || held.expected.empty() || name == UserFile::kTable) return held;
  const size_t column = random_.OneIn(2) ? kIdColumn : kNumberColumn;
  const auto value_in = [&](oracle::RowHash row) {
    return context_.run_state.rows.KeysOf(row)[column];
  };
  int64_t low = value_in(random_.Pick(held.expected)).integer;
  int64_t high = random_.OneIn(3) ? low : value_in(random_.Pick(held.expected)).integer;
  if (column == kNumberColumn && random_.OneIn(4)) high = random_.Pick(kPartitionBounds);
  if (high < low) std::swap(low, high);
  Say("look for {} from {} to {}", table->schema[column].name, low, high);
  const auto within = [=](const engine::Value& value) {
    return !value.is_null() && value.integer >= low && value.integer <= high;
  };
  held.keeps = [=](const engine::Row& row) { return within(row[column]); };
  std::erase_if(held.expected, [&](oracle::RowHash row) { return !within(value_in(row)); });
  const engine::KeyRange range{engine::KeyOf(engine::Value::Integer(low)),
                               engine::KeyOf(engine::Value::Integer(high))};
  held.cursor =
      std::make_unique<engine::Cursor>(session_, table, engine::ColumnRanges{{column, range}});
  return held;
}

bool Client::Fetch(HeldCursor& held) const {
  while (held.cursor->Next()) {
    if (held.keeps && !held.keeps(held.cursor->row())) continue;
    held.seen.push_back(HashOf(held.cursor->row()));
    return true;
  }
  context_.model.CheckScan(held.table, held.expected, held.seen, true);
  return false;
}

bool Client::TryInsert(const engine::TablePtr& table, const engine::Row& row) try {
  engine::RowBatch batch;
  batch.Add(table->schema, row);
  session_.Insert(table, batch);
  return true;
} catch (const engine::Error& error) {
  if (error.code() != ErrorCode::kDuplicateKey) throw;
  return false;
}

void Client::MakeMistake(const std::string& name) {
  LetGoOf(name);
  const engine::TablePtr table = Open(name);
  const Mistake mistake = DrawMistake(session_, table, random_);
  Say("ask for {}", mistake.description);
  ExpectRefusal(mistake);
  Rollback();
}

void Client::Duplicate(const std::string& name) {
  HeldCursor scan = OpenCursor(name, /*narrow=*/true);
  const engine::TablePtr table = session_.OpenTable(name);
  if (!table->has_unique_index() || !Fetch(scan)) return;
  const engine::Row& row = scan.cursor->row();
  const std::string part =
      IsPartitioned(name) ? PartitionFor(name, row[kNumberColumn].integer) : name;
  Say("insert row {} into {} again", row[kIdColumn].integer, name);
  if (TryInsert(table, row) && context_.model.IsCurrent(part, scan.seen.back()))
    throw Violation("index", "a unique index of {} took a key that a committed row has", name);
  scan.cursor.reset();
  Rollback();
}

void Client::Rewrite(const std::string& name, const Operation& operation, bool update) {
  HeldCursor scan = OpenCursor(name, DrawNarrow(name));
  // A few rows in a row, or one row in three, or all from some row on, which empties the tail.
  const size_t first = random_.OneIn(4) ? 0 : random_.Below(scan.expected.size() + 1);
  const bool few = update || random_.OneIn(3);
  const size_t most = few ? operation.arguments[kAmountArgument] : SIZE_MAX;
  const size_t stride = random_.OneIn(4) ? 3 : 1;
  Say("{} {} of {}, from its row {} on", update ? "update" : "delete",
      few ? fmt::format("up to {} rows", most) : "the rows", name, first);
  oracle::Rows deleted;
  oracle::Rows inserted;
  // A new version may belong into another partition.
  const std::string root = RootOf(name);
  const engine::TablePtr table = session_.OpenTable(root);
  for (size_t index = 0; Fetch(scan); ++index) {
    if (index < first || (index - first) % stride != 0 || deleted.size() == most) continue;
    if (!scan.cursor->Delete())
      throw Violation("snapshot",
                      "a scan of {} returned a row that its own transaction had deleted", name);
    deleted.push_back(scan.seen.back());
    if (!update) continue;
    engine::Row row =
        name == UserFile::kTable
            ? scan.cursor->row()
            : context_.run_state.rows.Make(random_, 0, operation.arguments[kWidthArgument],
                                           IsPartitioned(root));
    if (!table->indexes.empty() && random_.OneIn(2)) row[kIdColumn] = scan.cursor->row()[kIdColumn];
    inserted.push_back(context_.run_state.rows.Send(row));
    engine::RowBatch batch;
    batch.Add(table->schema, row);
    session_.Insert(table, batch);
  }
  Record(Change::Kind::kDelete, name, std::move(deleted));
  Record(Change::Kind::kInsert, root, std::move(inserted));
}

void Client::Hold(const std::string& name, uint32_t rows) {
  in_block_ = true;
  if (!held_) held_ = OpenCursor(name, DrawNarrow(name));
  Say("fetch {} from a cursor on {}", Counted(rows, "row"), held_->table);
  for (; rows > 0; --rows) {
    if (Fetch(*held_)) continue;
    held_.reset();
    return;
  }
}

void Client::Vacuum(const std::string& name) {
  if (in_block_) Commit();
  engine::VacuumOptions options{.skip_all_visible = !random_.OneIn(4),
                                .truncate = !random_.OneIn(8)};
  const bool all = random_.OneIn(4) || name.empty();
  if (context_.run_state.index_odds > 0 && random_.OneIn(4)) options.dead_rows_at_once = 4;
  Say("vacuum {}", all ? "all tables" : name);
  try {
    all ? session_.VacuumAll(options) : session_.Vacuum(name, options);
  } catch (const engine::Error& error) {
    // Another client may have dropped it since it was picked.
    if (error.code() != ErrorCode::kNoSuchTable) throw;
  }
}

}  // namespace unplug::fuzz
