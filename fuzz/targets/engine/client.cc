#include "fuzz/targets/engine/client.h"

#include <algorithm>

#include "oracle/violation.h"

namespace unplug::fuzz {
namespace {

using engine::ErrorCode;
using engine::TableLockMode;
using oracle::Change;
using oracle::Violation;

// By the class of its SQLSTATE: bad data, a broken constraint, a bad statement, or a limit.
bool BlamesTheInput(const engine::Error& error) {
  constexpr std::array<std::string_view, 4> kClasses = {"22", "23", "42", "54"};
  return std::ranges::count(kClasses, std::string_view(error.sqlstate(), 2)) > 0;
}

std::string GeneratedName(uint64_t index) { return fmt::format("t{}", index); }

}  // namespace

void CheckExpected(const engine::Error& error, const faults::Disk& disk) {
  switch (error.code()) {
    case ErrorCode::kWriteConflict:
    case ErrorCode::kDeadlock:
    case ErrorCode::kNoBuffer:
      return;
    case ErrorCode::kDiskFull:
    case ErrorCode::kIo:
    case ErrorCode::kStopped:
      if (disk.has_failed_a_call()) return;
      break;
    case ErrorCode::kCorrupt:
      throw Violation("bad-page", "the engine finds damage on an honest disk: {}", error.what());
    default:
      break;
  }
  throw Violation("assertion", "an error that no fault explains: {}", error.what());
}

Client::Client(const Stage& stage)
    : stage_(stage), task_(stage.machine.scheduler.current()), session_(stage.database) {}

void Client::Perform(const std::vector<Operation>& operations) {
  for (size_t i = 0; i <= operations.size() && !stage_.database.stopped(); ++i) {
    const faults::Journal& journal = stage_.machine.disk.journal();
    const faults::Sequence begin = journal.next_sequence();
    try {
      if (i < operations.size()) Dispatch(operations[i]);
      if (!in_block_ || i == operations.size()) Commit();
    } catch (const engine::Error& error) {
      Say("error: {}", error.what());
      CheckExpected(error, stage_.machine.disk);
      Rollback();
    }
    const uint32_t kind =
        i < operations.size() ? operations[i].kind : format::Raw(OperationKind::kCommit);
    stage_.supplies.spans.push_back({kind, begin, journal.next_sequence()});
    if (!in_block_) stage_.buffers.CheckIdle(task_);
  }
}

void Client::Dispatch(const Operation& operation) {
  const auto kind = static_cast<OperationKind>(operation.kind);
  const uint32_t amount = operation.arguments[kAmountArgument];
  const uint32_t width = operation.arguments[kWidthArgument];
  Supplies& supplies = stage_.supplies;
  ++supplies.performed.at(operation.kind);
  random_ = faults::Random(operation.arguments[kVariantArgument]);
  const std::string table = PickTable(operation, kind <= OperationKind::kCopy);
  switch (kind) {
    case OperationKind::kInsert:
      Insert(table, amount, 0, width);
      break;
    case OperationKind::kExtend:
      Insert(table, amount, kPageFillingTextBytes, kPageFillingTextBytes);
      break;
    case OperationKind::kCopy:
      Copy(table, GenerateCopyData(supplies.rows, random_, amount, width));
      break;
    case OperationKind::kCopyFile:
      CopyFile(amount);
      break;
    case OperationKind::kUpdate:
      Rewrite(table, operation, true);
      break;
    case OperationKind::kDelete:
      Rewrite(table, operation, false);
      break;
    case OperationKind::kScan:
      table != UserFile::kTable&& random_.OneIn(3) ? CopyOut(table) : Scan(table);
      break;
    case OperationKind::kCursor:
      Hold(table, amount);
      break;
    case OperationKind::kVacuum:
      Vacuum(table);
      break;
    case OperationKind::kCheckpoint:
      Say("checkpoint");
      session_.Checkpoint();
      break;
    case OperationKind::kCreate:
      TryCreate(GeneratedName(operation.arguments[kTableArgument] % (supplies.tables + 1)), width);
      break;
    case OperationKind::kDrop:
      Remove(table, false);
      break;
    case OperationKind::kTruncate:
      Remove(table, true);
      break;
    case OperationKind::kBegin:
      Say("begin");
      in_block_ = true;
      break;
    case OperationKind::kCommit:
      in_block_ = false;
      break;
    case OperationKind::kRollback:
      Rollback();
      break;
    case OperationKind::kSleep:
      stage_.machine.scheduler.Wait(this, amount);
      break;
    case OperationKind::kIndex:
      break;
  }
}

void Client::Commit() {
  if (held_) stage_.model.CheckScan(held_->table, held_->expected, held_->seen, false);
  held_.reset();
  in_block_ = false;
  const bool synchronous = !random_.OneIn(stage_.supplies.async_commit_odds);
  const std::string name =
      fmt::format("commit {} of {}", ++transactions_, stage_.machine.scheduler.NameOf(task_));
  if (stage_.model.PrepareCommit(task_, name, synchronous))
    Say("{}{}", name, synchronous ? "" : ", asynchronous");
  session_.Commit(synchronous ? engine::Durability::kSynchronous
                              : engine::Durability::kAsynchronous);
  stage_.model.Committed(task_);
}

void Client::Rollback() {
  Say("rollback");
  held_.reset();
  in_block_ = false;
  session_.Rollback();
  stage_.model.RolledBack(task_);
}

std::string Client::PickTable(const Operation& operation, bool generated_only) {
  std::vector<std::string> names = session_.TableNames();
  if (generated_only) std::erase(names, UserFile::kTable);
  return names.empty() ? GeneratedName(0)
                       : names[operation.arguments[kTableArgument] % names.size()];
}

engine::TablePtr Client::Find(const std::string& name, TableLockMode mode) {
  engine::TablePtr table = session_.FindTable(name, mode);
  stage_.model.CheckExists(task_, name, table != nullptr);
  return table;
}

void Client::TryCreate(const std::string& name, uint32_t default_bytes) {
  // Looking first spares the transaction its failure.
  if (random_.OneIn(2) && Find(name, TableLockMode::kShared)) return;
  try {
    Create(name, default_bytes);
  } catch (const engine::Error& error) {
    if (error.code() != ErrorCode::kDuplicateTable) throw;
    stage_.model.CheckExists(task_, name, true);
    Rollback();
  }
}

void Client::Create(const std::string& name, uint32_t default_bytes) {
  Say("create table {}", name);
  engine::Schema schema =
      name == UserFile::kTable ? stage_.supplies.user_file->schema() : GeneratedSchema();
  // No row uses it. It makes the catalog grow and shrink by whole pages.
  if (default_bytes > 0) schema.back().default_text = std::string(default_bytes, 'd');
  session_.CreateTable(name, schema);
  stage_.model.CheckExists(task_, name, false);
  stage_.model.Record(task_, {Change::Kind::kCreate, name});
}

engine::TablePtr Client::Open(const std::string& name) {
  if (engine::TablePtr table = Find(name, TableLockMode::kShared)) return table;
  if (!Find(name, TableLockMode::kExclusive)) Create(name, 0);
  return session_.OpenTable(name);
}

void Client::Remove(const std::string& name, bool truncate) {
  if (held_ && held_->table == name) held_.reset();
  Say("{} table {}, if it exists", truncate ? "truncate" : "drop", name);
  try {
    truncate ? session_.TruncateTable(name) : session_.DropTable(name);
  } catch (const engine::Error& error) {
    // It has changed nothing, so the transaction can go on.
    if (error.code() != ErrorCode::kNoSuchTable) throw;
    return stage_.model.CheckExists(task_, name, false);
  }
  stage_.model.CheckExists(task_, name, true);
  stage_.model.Record(task_, {Change::Kind::kDrop, name});
  if (truncate) stage_.model.Record(task_, {Change::Kind::kCreate, name});
}

void Client::Insert(const std::string& name, uint32_t count, uint32_t min_bytes,
                    uint32_t max_bytes) {
  const engine::TablePtr table = Open(name);
  Change change{Change::Kind::kInsert, name};
  engine::RowBatch batch;
  for (uint32_t i = 0; i < count; ++i) {
    const engine::Row row = stage_.supplies.rows.Make(random_, min_bytes, max_bytes);
    if (i == 0) Say("insert {} rows into {}, from row {} on", count, name, row[0].integer);
    batch.Add(table->schema, row);
    change.rows.push_back(stage_.supplies.rows.Send(row));
  }
  session_.Insert(table, batch);
  stage_.model.Record(task_, std::move(change));
}

void Client::Copy(const std::string& name, CopyData data) {
  data.options.freeze = random_.OneIn(12);
  if (data.options.freeze) Remove(name, true);
  const engine::TablePtr table = Open(name);
  Say("copy {} rows ({} bytes) into {}{}{}", data.rows.size(), data.bytes.size(), name,
      data.options.freeze ? ", frozen" : "", data.flaw ? ", with " + *data.flaw : "");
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
  stage_.model.Record(
      task_, {data.options.freeze ? Change::Kind::kInsertFrozen : Change::Kind::kInsert, name,
              std::move(data.rows)});
}

void Client::CopyFile(uint32_t rows) {
  Supplies& supplies = stage_.supplies;
  CopyData data = supplies.user_file->Take(supplies.rows, random_, rows, supplies.user_bytes_left);
  supplies.user_bytes_left -= std::min(
      supplies.user_bytes_left, data.bytes.size() + data.rows.size() * sizeof(format::TupleHeader));
  Copy(UserFile::kTable, std::move(data));
}

void Client::Scan(const std::string& name) {
  Say("scan {}", name);
  for (HeldCursor scan = OpenCursor(name); Fetch(scan);) {
  }
}

void Client::CopyOut(const std::string& name) {
  Say("copy the rows of {} out", name);
  engine::CopyOptions options = DrawCopyOptions(random_);
  options.columns.clear();
  const engine::TablePtr table = Open(name);
  const oracle::Rows expected = stage_.model.Expect(task_, name);
  engine::MemoryOutput output;
  session_.CopyTo(table, options, output);
  engine::MemoryInput input(output.text);
  oracle::Rows seen;
  for (engine::CopyReader reader(input, options, table->schema); reader.Next();)
    seen.push_back(HashOf(reader.row()));
  stage_.model.CheckScan(name, expected, seen, true);
}

Client::HeldCursor Client::OpenCursor(const std::string& name) {
  const engine::TablePtr table = Open(name);
  return {name, std::make_unique<engine::Cursor>(session_, table),
          stage_.model.Expect(task_, name)};
}

bool Client::Fetch(HeldCursor& held) const {
  if (!held.cursor->Next()) {
    stage_.model.CheckScan(held.table, held.expected, held.seen, true);
    return false;
  }
  held.seen.push_back(HashOf(held.cursor->row()));
  return true;
}

void Client::Rewrite(const std::string& name, const Operation& operation, bool update) {
  HeldCursor scan = OpenCursor(name);
  // A few rows in a row, or one row in three, or all from some row on, which empties the tail.
  const size_t first = random_.OneIn(4) ? 0 : random_.Below(scan.expected.size() + 1);
  const bool few = update || random_.OneIn(3);
  const size_t most = few ? operation.arguments[kAmountArgument] : SIZE_MAX;
  const size_t stride = random_.OneIn(4) ? 3 : 1;
  Say("{} {} of {}, from its row {} on", update ? "update" : "delete",
      few ? fmt::format("up to {} rows", most) : "the rows", name, first);
  Change deleted{Change::Kind::kDelete, name};
  Change inserted{Change::Kind::kInsert, name};
  const engine::TablePtr table = session_.OpenTable(name);
  for (size_t index = 0; Fetch(scan); ++index) {
    if (index < first || (index - first) % stride != 0 || deleted.rows.size() == most) continue;
    if (!scan.cursor->Delete())
      throw Violation("snapshot",
                      "a scan of {} returned a row that its own transaction had deleted", name);
    deleted.rows.push_back(scan.seen.back());
    if (!update) continue;
    const engine::Row row =
        name == UserFile::kTable
            ? scan.cursor->row()
            : stage_.supplies.rows.Make(random_, 0, operation.arguments[kWidthArgument]);
    inserted.rows.push_back(stage_.supplies.rows.Send(row));
    engine::RowBatch batch;
    batch.Add(table->schema, row);
    session_.Insert(table, batch);
  }
  stage_.model.Record(task_, std::move(deleted));
  stage_.model.Record(task_, std::move(inserted));
}

void Client::Hold(const std::string& name, uint32_t rows) {
  in_block_ = true;
  if (!held_) held_ = OpenCursor(name);
  Say("fetch {} rows from a cursor on {}", rows, held_->table);
  for (; rows > 0; --rows) {
    if (Fetch(*held_)) continue;
    held_.reset();
    return;
  }
}

void Client::Vacuum(const std::string& name) {
  if (in_block_) Commit();
  const engine::VacuumOptions options{.skip_all_visible = !random_.OneIn(4),
                                      .truncate = !random_.OneIn(8)};
  const bool all = random_.OneIn(4);
  Say("vacuum {}", all ? "all tables" : name);
  try {
    all ? session_.VacuumAll(options) : session_.Vacuum(name, options);
  } catch (const engine::Error& error) {
    // Another client may have dropped it since it was picked.
    if (error.code() != ErrorCode::kNoSuchTable) throw;
  }
}

}  // namespace unplug::fuzz
