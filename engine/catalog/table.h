// What the catalog knows of a table.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/heap/heap.h"
#include "engine/heap/row.h"

namespace unplug::engine {

// A partitioned table's index stays empty. Each partition has one of the same name.
struct Index {
  enum class Kind : uint8_t { kPlain, kUnique, kPrimaryKey };

  bool unique() const { return kind != Kind::kPlain; }

  std::string name;
  std::vector<size_t> columns;
  Kind kind = Kind::kPlain;
  RelationPtr relation;
};

// Never changes once it is in the catalog: any change makes a new one. Before that, as a
// definition, it has no relations.
struct Table {
  // Whether its rows are in its partitions.
  bool is_partitioned() const { return partition_key && parent.empty(); }
  bool Takes(std::string_view key) const { return key >= lower_bound && key < upper_bound; }
  bool has_unique_index() const;
  const Index* FindIndex(const std::string& index_name) const;
  // Returns its own relation, and those of its indexes.
  std::vector<RelationPtr> Relations() const;

  std::string name;
  Schema schema;
  Persistence persistence = Persistence::kLogged;
  std::vector<Index> indexes;
  std::optional<size_t> partition_key;  // a column
  // Of a partition. The bounds are keys.
  std::string parent;
  std::string lower_bound;
  std::string upper_bound;

  RelationPtr relation;
  std::vector<RowId> catalog_rows;
};

using TablePtr = std::shared_ptr<const Table>;
using Tables = std::map<std::string, TablePtr>;

inline constexpr size_t kMaxNameBytes = 63;

// Throws unless a table can have this name and these columns.
void CheckDefinition(const std::string& name, const Schema& schema);
// Throws unless the table can have this index.
void CheckDefinition(const Table& table, const Index& index);

// Returns the table as rows of the catalog heap.
RowBatch Describe(const Table& table);
// Reads such rows back, for the latest committed tables. Throws kCorrupt if the rows make no sense.
Tables ReadTables(const Heap& catalog_heap, RelationStore& store);

}  // namespace unplug::engine
