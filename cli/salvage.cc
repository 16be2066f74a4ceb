#include "cli/salvage.h"

#include <algorithm>

#include "cli/engine_directory.h"
#include "engine/format/file_names.h"
#include "engine/format/tuple.h"
#include "engine/session/session.h"
#include "fuzz/case/text.h"

namespace unplug::cli {
namespace {

using engine::TablePtr;

class Copier {
 public:
  Copier(engine::Database& from, engine::Database& to, SalvageReport& report)
      : from_(from), to_(to), report_(report) {}

  void CopyAll() {
    from_.EnsureSnapshot();
    std::vector<TablePtr> tables = from_.PeekTables();
    // Parents come before their partitions.
    std::ranges::sort(tables, {}, [](const TablePtr& table) {
      return std::pair(!table->is_partitioned(), table->name);
    });
    for (const TablePtr& table : tables) CopyTable(table);
    for (const TablePtr& table : tables) {
      for (const engine::Index& index : table->indexes) {
        // A partition has got those of its parent.
        if (to_.PeekTable(table->name)->FindIndex(index.name) == nullptr) BuildIndex(*table, index);
      }
    }
  }

 private:
  void CopyTable(const TablePtr& table) {
    engine::Table definition = *table;
    definition.relation = nullptr;
    definition.indexes.clear();
    if (!table->parent.empty() && to_.FindTable(table->parent) == nullptr) {
      definition = {table->name, table->schema, table->persistence};
      report_.lines.push_back(fmt::format("table {}: its parent {} is lost, so it stands alone",
                                          table->name, table->parent));
    }
    const TablePtr copy = to_.CreateTable(std::move(definition));
    if (!table->is_partitioned())
      report_.lines.push_back(fmt::format("table {}: {} copied", table->name,
                                          fuzz::Counted(CopyRows(table, copy), "row")));
    to_.Commit(engine::Durability::kAsynchronous);
  }

  uint64_t CopyRows(const TablePtr& table, const TablePtr& copy) {
    engine::TableWriter writer = to_.Writer(copy, engine::HeapInserter::Mode::kBulk);
    uint64_t rows = 0;
    for (engine::Cursor cursor(from_, table); Next(cursor); ++rows) {
      writer.Add(cursor.row());
      if (writer.is_full()) writer.Flush();
    }
    writer.Finish();
    return rows;
  }

  // Passes over a row that does not fit its table.
  bool Next(engine::Cursor& cursor) {
    for (;;) {
      try {
        return cursor.Next();
      } catch (const engine::Error& error) {
        if (error.code() != engine::ErrorCode::kCorrupt) throw;
        report_.damage.Add(error);
      }
    }
  }

  void BuildIndex(const engine::Table& table, const engine::Index& index) try {
    to_.CreateIndex(table.name, {index.name, index.columns, index.kind});
    to_.Commit(engine::Durability::kAsynchronous);
  } catch (const engine::Error& error) {
    // With a lost DELETE or UPDATE a key can be there twice, and two partitions with no parent have
    // indexes of one name.
    if (error.code() != engine::ErrorCode::kDuplicateKey &&
        error.code() != engine::ErrorCode::kDuplicateTable)
      throw;
    to_.Rollback();
    report_.lines.push_back(
        fmt::format("index {} of {}: left out: {}", index.name, table.name, error.what()));
  }

  engine::Session from_;
  engine::Session to_;
  SalvageReport& report_;
};

// Such a file is a dropped table's, or else the catalog has lost the rows that describe it.
void ListUnclaimed(const MappedDirectory& directory, engine::Database& database,
                   SalvageReport& report) {
  std::set<uint32_t> claimed = {format::kCatalogNumber};
  for (const TablePtr& table : engine::Session(database).PeekTables()) {
    for (const engine::RelationPtr& relation : table->Relations())
      claimed.insert(relation->id().number);
  }
  const std::optional<faults::Inode> dir = directory.image.Resolve(format::kTableDirectory);
  if (!dir) return;
  for (const auto& [name, file] : directory.image.Get(*dir).entries) {
    const std::optional<format::SegmentName> segment = format::ParseSegmentName(name);
    if (segment && segment->fork == format::Fork::kMain && !claimed.contains(segment->relation))
      report.lines.push_back(fmt::format("\"{}\": left out: no table that can be read owns it",
                                         directory.lock->Locate(format::SegmentPath(*segment))));
  }
}

}  // namespace

SalvageReport Salvage(const std::string& path, const std::string& destination) {
  const MappedDirectory directory(path);
  try {
    RefuseOutputInside(path, destination);
  } catch (const engine::Error& error) {
    throw BadInput(error.what());
  }
  SalvageReport report;
  const std::optional<faults::Failure> failure = WithCopy(
      directory, report.damage, [&](engine::Database& damaged, const faults::Image& /*files*/) {
        const std::unique_ptr<engine::Env> env = OpenEnv(destination);
        engine::Database rescued(*env, {});
        Copier(damaged, rescued, report).CopyAll();
        rescued.Close();
        if (!report.damage.empty()) ListUnclaimed(directory, damaged, report);
      });
  if (failure) {
    throw std::runtime_error(
        fmt::format("\"{}\" cannot be salvaged: {}", path,
                    failure->message.substr(0, failure->message.find(engine::kAdviceToRestore))));
  }
  return report;
}

}  // namespace unplug::cli
