// Which tables exist. The truth is in the rows of the catalog heap, so a table comes and goes with
// its transaction, across crashes too; this is the copy in memory.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/catalog/access.h"
#include "engine/catalog/first_page.h"
#include "engine/catalog/table_map.h"

namespace unplug::engine {

// The name under which the catalog heap is locked. No table can have it.
inline constexpr const char* kCatalogLockName = "";

// Holds the latest committed tables, whatever a reader's snapshot.
class Catalog {
 public:
  Catalog(Env& env, RelationStore& store, uint32_t salt);

  Relation& relation() const { return *relation_; }

  // These four are for the task that recovers or replays.
  // Reads the catalog heap, and drops the relations of the tables that have gone from it.
  void Load(BufferClient& client, Transactions& transactions);
  // Throws if pages seem to be lost, in a directory with no inventory to tell a lost page from an
  // unused one. Refuses a catalog with a zero page, or with none, if there are pages of a relation
  // that no table owns.
  void RefuseIfPartlyLost(BufferClient& client);
  // Drops the relations that no table owns.
  void DropOrphans();
  void ResetUnlogged(BufferClient& client);

 private:
  friend class CatalogEditor;

  std::vector<RelationPtr> Relations();

  RelationStore& store_;
  RelationPtr relation_;
  Latch latch_;
  // A commit changes them in place, unless a standby's readers may have kept them.
  Guarded<std::shared_ptr<TableMap>> tables_{latch_, std::make_shared<TableMap>()};
  Guarded<bool> are_kept_{latch_};
};

// One session's view: the catalog, its transaction's changes, and on top its temporary tables. For
// a change the caller holds an exclusive lock on the name, and a lock on the catalog.
class CatalogEditor {
 public:
  CatalogEditor(Catalog& catalog, const Access& access) : catalog_(catalog), access_(access) {}

  // Returns the table, or null if there is none.
  TablePtr Find(const std::string& name);
  TablePtr FindTemporary(const std::string& name) const;
  TablePtr FindPermanent(const std::string& name);
  // Returns the tables in the order of their names, the temporary ones first.
  std::vector<TablePtr> FindAll(const std::function<bool(const Table&)>& wanted);
  // Returns the temporary or the permanent tables that have an index of this name, in the order of
  // their names.
  std::vector<TablePtr> FindOwnersOfIndex(const std::string& name, bool temporary);
  // Whether this transaction made the table's relation.
  bool Made(const Table& table) const;
  // Keeps to the tables as they are now, until the transaction ends.
  void Freeze();

  // Puts `table` in the place of `old`, which may be null. Makes the relations that it lacks, and
  // drops those that only `old` has.
  TablePtr Replace(const TablePtr& old, Table table);
  void Drop(const TablePtr& table);

  // One of these follows the end of the transaction, before its locks are released.
  void Publish();
  void Discard();
  // Drops the session's temporary tables, at its end.
  void DropTemporaryTables();

 private:
  // Returns what `read` makes of the committed tables that this session sees.
  template <typename Read>
  auto ReadCommitted(const Read& read);
  TableMap& ChangesLike(const Table& table);
  void EnsureRelation(RelationPtr& relation, Persistence persistence, RelationKind kind);
  void Finish(const std::vector<RelationPtr>& unwanted);

  Catalog& catalog_;
  const Access& access_;
  std::shared_ptr<const TableMap> frozen_;
  TableMap temporary_;
  // Null for a dropped table.
  TableMap changes_;
  TableMap temporary_changes_;
  std::vector<RelationPtr> made_;
  std::vector<RelationPtr> dropped_;
};

}  // namespace unplug::engine
