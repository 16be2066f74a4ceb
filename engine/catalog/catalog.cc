#include "engine/catalog/catalog.h"

#include <algorithm>
#include <set>

#include "engine/heap/heap_inserter.h"
#include "engine/heap/heap_scan.h"

namespace unplug::engine {
namespace {

constexpr size_t kMaxNameBytes = 63;

Schema CatalogSchema() {
  Schema schema;
  for (const ColumnType type : kCatalogTypes) schema.push_back({.type = type});
  return schema;
}

void CheckName(const std::string& name) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    throw Error(ErrorCode::kLimit, "the name \"{}\" must have 1 to {} bytes", name, kMaxNameBytes);
  }
}

RowBatch Describe(const Table& table) {
  const Schema catalog_schema = CatalogSchema();
  RowBatch batch;
  Row row(catalog_schema.size());
  row[kCatalogTable] = Value::Text(table.name);
  row[kCatalogRelationNumber] = Value::Integer(table.relation->id().number);
  row[kCatalogRelationSalt] = Value::Integer(table.relation->id().salt);
  row[kCatalogColumnCount] = Value::Integer(std::ssize(table.schema));
  int64_t position = 0;
  for (const Column& column : table.schema) {
    row[kCatalogPosition] = Value::Integer(position++);
    row[kCatalogColumn] = Value::Text(column.name);
    row[kCatalogType] = Value::Integer(Raw(column.type));
    row[kCatalogNotNull] = Value::Integer(column.not_null ? 1 : 0);
    row[kCatalogDefault] = column.default_text ? Value::Text(*column.default_text) : Value();
    batch.Add(catalog_schema, row);
  }
  return batch;
}

// Adds the column that a catalog row describes. False if the row contradicts the earlier ones.
bool AddColumn(RelationStore& store, const Row& row, Table& table) {
  const RelationId id{static_cast<uint32_t>(row[kCatalogRelationNumber].integer),
                      static_cast<uint32_t>(row[kCatalogRelationSalt].integer)};
  const auto count = static_cast<size_t>(row[kCatalogColumnCount].integer);
  const auto position = static_cast<size_t>(row[kCatalogPosition].integer);
  const auto type = static_cast<ColumnType>(row[kCatalogType].integer);
  if (count > kMaxColumns || position >= count || type < ColumnType::kInt ||
      type > ColumnType::kText)
    return false;
  if (!table.relation) {
    store.RequireFiles(id);
    table = {std::string(row[kCatalogTable].text), Schema(count), store.Open(id)};
  }
  if (table.relation->id() != id || table.schema.size() != count ||
      !table.schema[position].name.empty())
    return false;
  Column& column = table.schema[position];
  column = {std::string(row[kCatalogColumn].text), type, row[kCatalogNotNull].integer != 0};
  if (!row[kCatalogDefault].is_null()) column.default_text = row[kCatalogDefault].text;
  return true;
}

std::map<std::string, Table> ReadTables(const Heap& heap, RelationStore& store) {
  const Schema schema = CatalogSchema();
  std::map<std::string, Table> tables;
  Transaction txn;
  for (HeapScan scan(heap, schema, txn, HeapScan::Hints::kLeave); scan.Next();) {
    Table& table = tables[std::string(scan.row()[kCatalogTable].text)];
    if (!AddColumn(store, scan.row(), table)) {
      throw heap.file().Corruption(scan.row_id().block, "contradicts the rest of the catalog");
    }
    table.catalog_rows.push_back(scan.row_id());
  }
  heap.transactions().Abort(txn);
  return tables;
}

}  // namespace

void CheckDefinition(const std::string& name, const Schema& schema) {
  CheckName(name);
  if (schema.empty() || schema.size() > kMaxColumns) {
    throw Error(ErrorCode::kLimit, "table \"{}\" must have 1 to {} columns", name, kMaxColumns);
  }
  std::set<std::string_view> names;
  for (const Column& column : schema) {
    CheckName(column.name);
    if (!names.insert(column.name).second) {
      throw Error(ErrorCode::kDuplicateColumn, "column \"{}\" specified more than once",
                  column.name);
    }
  }
}

Catalog::Catalog(BufferClient& client, Transactions& transactions, RelationStore& store,
                 uint32_t salt)
    : store_(store), relation_(store.Open({kCatalogNumber, salt})), latch_(client.env()) {
  store.RequireFiles(relation_->id());
  std::set<uint32_t> live = {kCatalogNumber};
  for (auto& [name, table] : ReadTables({client, transactions, *relation_}, store)) {
    if (table.catalog_rows.size() != table.schema.size() ||
        !live.insert(table.relation->id().number).second) {
      throw relation_->main().Corruption(table.catalog_rows[0].block,
                                         "describes a table only in part");
    }
    tables_.alone()[name] = std::make_shared<const Table>(std::move(table));
  }
  store.DropOrphans(live);
}

std::vector<std::string> Catalog::TableNames() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  std::vector<std::string> names;
  names.reserve(tables_.read().size());
  for (const auto& [name, table] : tables_.read()) names.push_back(name);
  return names;
}

TablePtr CatalogEditor::Find(const std::string& name) {
  if (const auto changed = changes_.find(name); changed != changes_.end()) return changed->second;
  const LatchGuard guard(catalog_.latch_, LatchMode::kShared);
  const auto found = catalog_.tables_.read().find(name);
  return found == catalog_.tables_.read().end() ? nullptr : found->second;
}

bool CatalogEditor::Made(const Table& table) const {
  return std::ranges::count(made_, table.relation) > 0;
}

void CatalogEditor::Create(const std::string& name, const Schema& schema) {
  CheckDefinition(name, schema);
  if (Find(name)) throw Error(ErrorCode::kDuplicateTable, "relation \"{}\" already exists", name);
  Table table{name, schema, made_.emplace_back(catalog_.store_.Allocate())};
  Heap(heap_.client(), heap_.transactions(), *table.relation).Create(txn_);
  HeapInserter inserter(heap_, txn_, HeapInserter::Mode::kPlain);
  inserter.Insert(Describe(table), &table.catalog_rows);
  inserter.Finish();
  changes_[name] = std::make_shared<const Table>(std::move(table));
}

void CatalogEditor::Drop(const TablePtr& table) {
  for (const RowId row : table->catalog_rows) heap_.Delete(txn_, row);
  dropped_.push_back(table->relation);
  changes_[table->name] = nullptr;
}

void CatalogEditor::Publish() {
  if (!changes_.empty()) {
    const LatchGuard guard(catalog_.latch_);
    for (const auto& [name, table] : changes_) catalog_.tables_.write()[name] = table;
    std::erase_if(catalog_.tables_.write(),
                  [](const auto& entry) { return entry.second == nullptr; });
  }
  Finish(dropped_);
}

void CatalogEditor::Discard() {
  // After a stop the commit may be on disk after all. The next start-up drops what is unused.
  if (heap_.client().pool().halt().stopped()) made_.clear();
  Finish(made_);
}

void CatalogEditor::Finish(const std::vector<RelationPtr>& unwanted) {
  for (const RelationPtr& relation : unwanted) catalog_.store_.Drop(relation);
  changes_.clear();
  made_.clear();
  dropped_.clear();
}

}  // namespace unplug::engine
