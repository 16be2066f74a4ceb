// Which tables exist. The truth is in the rows of the catalog heap, so a table comes and goes with
// its transaction, across crashes too; this is the copy in memory.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/heap/heap.h"
#include "engine/heap/row.h"

namespace unplug::engine {

// Never changes. TRUNCATE makes a new one, with a new relation.
struct Table {
  std::string name;
  Schema schema;
  RelationPtr relation;
  std::vector<RowId> catalog_rows;
};

using TablePtr = std::shared_ptr<const Table>;

// Throws unless a table can have this name and these columns.
void CheckDefinition(const std::string& name, const Schema& schema);

// The name under which the catalog heap is locked. No table can have it.
inline constexpr const char* kCatalogLockName = "";

// Holds the latest committed tables, whatever a reader's snapshot.
class Catalog {
 public:
  // Reads the catalog heap after redo, and drops the relations that no table owns.
  Catalog(BufferClient& client, Transactions& transactions, RelationStore& store, uint32_t salt);

  Relation& relation() const { return *relation_; }
  std::vector<std::string> TableNames();

 private:
  friend class CatalogEditor;

  RelationStore& store_;
  RelationPtr relation_;
  Latch latch_;
  Guarded<std::map<std::string, TablePtr>> tables_{latch_};
};

// One transaction's view: the catalog with its own changes on top. The caller holds a lock on each
// name that it passes, and for a change an exclusive one, and the catalog's.
class CatalogEditor {
 public:
  CatalogEditor(Catalog& catalog, const Heap& catalog_heap, Transaction& txn)
      : catalog_(catalog), heap_(catalog_heap), txn_(txn) {}

  // Null if there is none.
  TablePtr Find(const std::string& name);
  // Whether this transaction made the table's relation.
  bool Made(const Table& table) const;

  void Create(const std::string& name, const Schema& schema);
  void Drop(const TablePtr& table);

  // One of these follows the end of the transaction, before its locks are released.
  void Publish();
  void Discard();

 private:
  void Finish(const std::vector<RelationPtr>& unwanted);

  Catalog& catalog_;
  Heap heap_;
  Transaction& txn_;
  std::map<std::string, TablePtr> changes_;  // null for a dropped table
  std::vector<RelationPtr> made_;
  std::vector<RelationPtr> dropped_;
};

}  // namespace unplug::engine
