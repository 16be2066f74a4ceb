// A simulated client's work on tables and indexes.
#include <algorithm>

#include "fuzz/targets/engine/client.h"
#include "fuzz/workload/tables.h"
#include "oracle/violation.h"

namespace unplug::fuzz {
namespace {

using engine::ErrorCode;
using engine::TableLockMode;
using oracle::Change;

// Wider text would not fit into a key.
constexpr uint32_t kMaxIndexedTextBytes = 1500;

}  // namespace

std::string Client::PickTable(const Operation& operation, bool generated_only) {
  const uint32_t choice = operation.arguments[kTableArgument];
  if ((context_.run_state.table_kinds & kTemporaryTables) != 0 && choice / 16 % 4 == 3)
    return TemporaryTableName(task_);
  std::vector<std::string> names = session_.TableNames();
  if (generated_only) std::erase(names, UserFile::kTable);
  return names.empty() ? "t0" : names[choice % names.size()];
}

std::string Client::NewName(const Operation& operation, uint64_t kinds) {
  return DrawTableName(operation.arguments[kTableArgument] % (context_.run_state.tables + 1), kinds,
                       random_);
}

engine::TablePtr Client::Find(const std::string& name, TableLockMode mode) {
  engine::TablePtr table = session_.FindTable(name, mode);
  context_.model.CheckExists(task_, name, table != nullptr);
  return table;
}

void Client::Record(Change::Kind kind, const std::string& name, oracle::Rows rows) {
  if (!IsPartitioned(name) || rows.empty()) {
    return context_.model.Record(task_, {kind, name, std::move(rows), PersistenceOf(name)});
  }
  oracle::Contents parts;
  for (const oracle::RowHash row : rows) {
    parts[PartitionFor(name, context_.run_state.rows.KeysOf(row)[kNumberColumn].integer)].push_back(
        row);
  }
  for (auto& [part, its_rows] : parts) Record(kind, part, std::move(its_rows));
}

oracle::Rows Client::Expect(const std::string& name) {
  oracle::Rows rows;
  for (const std::string& member : FamilyOf(name))
    std::ranges::copy(context_.model.Expect(task_, member), std::back_inserter(rows));
  return rows;
}

void Client::LetGoOf(const std::string& name) {
  if (held_ && RootOf(held_->table) == RootOf(name)) held_.reset();
}

void Client::TryCreate(const std::string& name, uint32_t default_bytes) {
  // Looking first spares the transaction its failure.
  if (random_.OneIn(2) && Find(name, TableLockMode::kShared)) return;
  try {
    Create(name, default_bytes);
  } catch (const engine::Error& error) {
    if (error.code() != ErrorCode::kDuplicateTable) throw;
    context_.model.CheckExists(task_, name, true);
    Rollback();
  }
}

void Client::Create(const std::string& name, uint32_t default_bytes) {
  for (const std::string& member : FamilyOf(name)) {
    Say("create table {}", member);
    engine::Table definition = DefinitionOf(member);
    if (name == UserFile::kTable) {
      definition.schema = context_.run_state.user_file->schema();
    } else if (member == name && random_.OneIn(context_.run_state.index_odds)) {
      definition.indexes.push_back(DrawIndex(name, false, random_));
    }
    // No row uses it. It makes the catalog grow and shrink by whole pages.
    if (default_bytes > 0) definition.schema.back().default_text = std::string(default_bytes, 'd');
    session_.CreateTable(std::move(definition));
    context_.model.CheckExists(task_, member, false);
    Record(Change::Kind::kCreate, member);
  }
}

engine::TablePtr Client::Open(const std::string& name) {
  if (engine::TablePtr table = Find(name, TableLockMode::kShared)) return table;
  if (!Find(RootOf(name), TableLockMode::kExclusive)) Create(RootOf(name), 0);
  return session_.OpenTable(name);
}

void Client::Remove(const std::string& name, bool truncate) {
  LetGoOf(name);
  Say("{} table {}, if it exists", truncate ? "truncate" : "drop", name);
  try {
    truncate ? session_.TruncateTable(name) : session_.DropTable(name);
  } catch (const engine::Error& error) {
    // It has changed nothing, so the transaction can go on.
    if (error.code() != ErrorCode::kNoSuchTable) throw;
    return context_.model.CheckExists(task_, name, false);
  }
  for (const std::string& member : FamilyOf(name)) {
    context_.model.CheckExists(task_, member, true);
    Record(Change::Kind::kDrop, member);
    if (truncate) Record(Change::Kind::kCreate, member);
  }
}

void Client::ToggleIndex(const std::string& name, uint32_t width) {
  LetGoOf(name);
  const engine::Index index = DrawIndex(name, width <= kMaxIndexedTextBytes, random_);
  // With no look at the table, so that the statement has only the lock that it takes itself.
  Say("drop index {}, if it exists", index.name);
  try {
    session_.DropIndex(index.name);
    if (random_.OneIn(2)) return;
  } catch (const engine::Error& error) {
    if (error.code() != ErrorCode::kNoSuchObject) throw;
  }
  const engine::TablePtr table = Find(name, TableLockMode::kExclusive);
  if (!table || table->FindIndex(index.name) != nullptr) return;
  Say("create index {}", index.name);
  session_.CreateIndex(name, index);
}

void Client::Contend(const std::string& name, uint32_t microseconds, uint32_t max_bytes) {
  // The rows of a partitioned table may share an id, and those of its clone must not.
  if (IsPartitioned(name)) return;
  const engine::TablePtr table = Open(name);
  if (!table->has_unique_index()) return;
  RunState& run_state = context_.run_state;
  // The next key is the same for all until one has it. The last one may still be in doubt.
  const int64_t key = std::max<int64_t>(run_state.keys_won + (random_.OneIn(4) ? 0 : 1), 1);
  engine::Row row = run_state.rows.Make(random_, 0, max_bytes);
  row[kIdColumn] = engine::Value::Integer(-key);
  Say("insert row {} into {}, which others want too", -key, name);
  const oracle::RowHash hash = run_state.rows.Send(row);
  const bool is_taken = !TryInsert(table, row);
  run_state.keys_won = std::max(run_state.keys_won, key);
  if (is_taken) return Rollback();
  Record(Change::Kind::kInsert, name, {hash});

  // A second winner need not commit to be caught, if it comes while the first one waits here.
  if (!context_.keys_in_hand.emplace(name, key).second)
    throw oracle::Violation(
        "index", "a unique index of {} took one key from two running transactions", name);
  context_.machine.scheduler.Wait(this, microseconds);
  context_.keys_in_hand.erase({name, key});
}

void Client::Clone(const std::string& source, const std::string& name) {
  const engine::TablePtr table = Open(source);
  if (name == source) return;
  if (Find(name, TableLockMode::kExclusive)) Remove(name, false);
  Say("create table {} as table {}", name, source);
  session_.CloneTable(DefinitionOf(name), table);
  Record(Change::Kind::kCreate, name);
  Record(Change::Kind::kInsert, name, Expect(source));
}

}  // namespace unplug::fuzz
