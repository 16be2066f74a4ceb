#include "engine/catalog/table.h"

#include <algorithm>
#include <set>

#include "engine/format/index_page.h"
#include "engine/heap/heap_scan.h"

namespace unplug::engine {
namespace {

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

RelationPtr OpenRelation(RelationStore& store, const Row& row) {
  const RelationId id{static_cast<uint32_t>(row[kCatalogRelationNumber].integer),
                      static_cast<uint32_t>(row[kCatalogRelationSalt].integer)};
  if (const RelationPtr known = store.Find(id.number);
      !known || known->main().size() == BlockNumber{0})
    store.RequireFiles(id);
  return store.Open(id);
}

bool AddIndex(RelationStore& store, const Row& row, Index::Kind kind, Table& table) {
  Index& index = table.indexes.emplace_back(
      Index{std::string(row[kCatalogColumn].text), {}, kind, OpenRelation(store, row)});
  for (Bytes rest = AsBytes(row[kCatalogDefault].text); rest.size() >= sizeof(uint16_t);
       rest = rest.subspan(sizeof(uint16_t))) {
    index.columns.push_back(Load<uint16_t>(rest));
  }
  return !index.columns.empty() && std::ranges::max(index.columns) < table.schema.size();
}

// Adds what a catalog row says. False if it contradicts the earlier ones.
bool AddRow(RelationStore& store, const Row& row, Table& table) {
  const auto count = static_cast<size_t>(row[kCatalogColumnCount].integer);
  const auto position = static_cast<size_t>(row[kCatalogPosition].integer);
  if (count > kMaxColumns || position >= count) return false;
  if (table.schema.empty()) table.schema.resize(count);
  if (table.schema.size() != count) return false;
  const auto type = static_cast<uint8_t>(row[kCatalogType].integer);
  switch (static_cast<CatalogProperty>(type)) {
    case CatalogProperty::kUnlogged:
      table.persistence = Persistence::kUnlogged;
      return true;
    case CatalogProperty::kPartitionKey:
      table.partition_key = position;
      return true;
    case CatalogProperty::kLowerBound:
      table.parent = row[kCatalogColumn].text;
      table.lower_bound = row[kCatalogDefault].text;
      return true;
    case CatalogProperty::kUpperBound:
      table.upper_bound = row[kCatalogDefault].text;
      return true;
    case CatalogProperty::kIndex:
    case CatalogProperty::kUniqueIndex:
    case CatalogProperty::kPrimaryKey:
      return AddIndex(store, row, static_cast<Index::Kind>(type - Raw(CatalogProperty::kIndex)),
                      table);
  }
  if (!table.relation) table.relation = OpenRelation(store, row);
  Column& column = table.schema[position];
  if (type < Raw(ColumnType::kInt) || type > Raw(ColumnType::kText) || !column.name.empty() ||
      table.relation->id().number != row[kCatalogRelationNumber].integer)
    return false;
  column = {std::string(row[kCatalogColumn].text), static_cast<ColumnType>(type),
            row[kCatalogNotNull].integer != 0};
  if (!row[kCatalogDefault].is_null()) column.default_text = row[kCatalogDefault].text;
  return true;
}

}  // namespace

bool Table::has_unique_index() const { return std::ranges::any_of(indexes, &Index::unique); }

const Index* Table::FindIndex(const std::string& index_name) const {
  const auto found = std::ranges::find(indexes, index_name, &Index::name);
  return found == indexes.end() ? nullptr : &*found;
}

std::vector<RelationPtr> Table::Relations() const {
  std::vector<RelationPtr> relations = {relation};
  for (const Index& index : indexes) relations.push_back(index.relation);
  return relations;
}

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

void CheckDefinition(const Table& table, const Index& index) {
  CheckName(index.name);
  if (index.columns.empty() || index.columns.size() > kMaxKeyColumns) {
    throw Error(ErrorCode::kLimit, "index \"{}\" must have 1 to {} columns", index.name,
                kMaxKeyColumns);
  }
  // Each partition checks only its own rows.
  if (table.is_partitioned() && index.unique() &&
      std::ranges::count(index.columns, *table.partition_key) == 0) {
    throw Error(ErrorCode::kUnsupported,
                "a unique index on partitioned table \"{}\" must include its partition key \"{}\"",
                table.name, table.schema[*table.partition_key].name);
  }
}

RowBatch Describe(const Table& table) {
  const Schema catalog_schema = CatalogSchema();
  RowBatch batch;
  const auto add = [&](const Relation& relation, uint8_t type, size_t position,
                       const Column& column) {
    batch.Add(catalog_schema,
              {Value::Text(table.name), Value::Integer(relation.id().number),
               Value::Integer(relation.id().salt), Value::Integer(std::ssize(table.schema)),
               Value::Integer(static_cast<int64_t>(position)), Value::Text(column.name),
               Value::Integer(type), Value::Integer(column.not_null ? 1 : 0),
               column.default_text ? Value::Text(*column.default_text) : Value()});
  };
  const Relation& own = *table.relation;
  for (size_t i = 0; i < table.schema.size(); ++i)
    add(own, Raw(table.schema[i].type), i, table.schema[i]);
  if (table.persistence == Persistence::kUnlogged) add(own, Raw(CatalogProperty::kUnlogged), 0, {});
  if (table.partition_key) add(own, Raw(CatalogProperty::kPartitionKey), *table.partition_key, {});
  if (!table.parent.empty()) {
    add(own, Raw(CatalogProperty::kLowerBound), 0,
        {.name = table.parent, .default_text = table.lower_bound});
    add(own, Raw(CatalogProperty::kUpperBound), 0, {.default_text = table.upper_bound});
  }
  for (const Index& index : table.indexes) {
    std::string columns;
    for (const size_t column : index.columns)
      columns += AsText(BytesOf(static_cast<uint16_t>(column)));
    add(*index.relation, Raw(CatalogProperty::kIndex) + Raw(index.kind), 0,
        {.name = index.name, .default_text = columns});
  }
  return batch;
}

Tables ReadTables(const Heap& catalog_heap, RelationStore& store) {
  const Schema schema = CatalogSchema();
  const auto refuse = [&](RowId row, std::string_view problem) {
    catalog_heap.client().pool().directory().Refuse(
        catalog_heap.file().Corruption(row.block, problem));
  };
  std::map<std::string, Table> read;
  Transaction txn;
  for (HeapScan scan(catalog_heap, schema, txn, txn.BeginCommand(), HeapScan::Hints::kLeave);
       scan.Next();) {
    Table& table = read[std::string(scan.row()[kCatalogTable].text)];
    if (!AddRow(store, scan.row(), table))
      refuse(scan.row_id(), "contradicts the rest of the catalog");
    table.catalog_rows.push_back(scan.row_id());
  }
  catalog_heap.transactions().Abort(txn);

  Tables tables;
  std::set<uint32_t> numbers = {kCatalogNumber};
  for (auto& [name, table] : read) {
    const auto is_its_own = [&](const RelationPtr& relation) {
      return numbers.insert(relation->id().number).second;
    };
    if (!table.relation || std::ranges::count(table.schema, "", &Column::name) > 0 ||
        (!table.parent.empty() && !table.partition_key) ||
        !std::ranges::all_of(table.Relations(), is_its_own)) {
      refuse(table.catalog_rows[0], fmt::format("describes the table \"{}\" only in part", name));
      continue;
    }
    for (const RelationPtr& relation : table.Relations())
      relation->set_persistence(table.persistence);
    table.name = name;
    tables[name] = std::make_shared<const Table>(std::move(table));
  }
  return tables;
}

}  // namespace unplug::engine
