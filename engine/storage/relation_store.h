// The files of all relations: who has which number, and which are waiting to be removed.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "engine/storage/fork_file.h"

namespace unplug::engine {

class Relation {
 public:
  // What start-up has found of one fork.
  struct StoredFork {
    uint32_t segment_count = 0;
    ForkInventory inventory;
  };
  using StoredForks = std::array<StoredFork, kForks.size()>;

  Relation(DataDirectory& directory, const Geometry& geometry, RelationId id, StoredForks stored);

  RelationId id() const { return id_; }
  ForkFile& fork(Fork fork) { return forks_[Raw(fork)]; }
  ForkFile& main() { return fork(Fork::kMain); }

  Persistence persistence() const { return forks_[0].persistence(); }
  // Says whether the relation is logged. The init fork stays logged.
  void set_persistence(Persistence persistence);
  // Whether it has been dropped. Only a standby's readers can find out, since they hold no lock.
  bool dropped() const { return dropped_; }

 private:
  friend class RelationStore;

  RelationId id_;
  std::atomic<bool> dropped_{false};
  std::array<ForkFile, kForks.size()> forks_;
};

using RelationPtr = std::shared_ptr<Relation>;

// The files that a checkpoint makes durable.
struct CheckpointScope {
  bool Covers(const ForkFile& file) const;

  std::vector<RelationPtr> dropped;
  bool unlogged = false;  // only a shutdown has use for them
};

// A dropped relation keeps its files and its number until a checkpoint has passed its last record.
// So redo never meets a record for a file that is gone, or that belongs to another table by now.
class RelationStore {
 public:
  // Lists the table directory.
  RelationStore(DataDirectory& directory, const Geometry& geometry, Inventory inventory = {});

  // These five are for the one task that recovers, or that replays on a standby.
  // Returns the relation with this id, whether or not it has files.
  RelationPtr Open(RelationId id);
  // Returns the one that has been opened under this number, if any.
  RelationPtr Find(uint32_t number);
  // Throws kCorrupt if the relation has no main file.
  void RequireFiles(RelationId id);
  // Whether a relation that nobody has opened has any page.
  bool HasUnopenedPages() const;
  // Drops every relation whose number is not in `live`.
  void DropOrphans(const std::set<uint32_t>& live);

  // Returns a new relation under the lowest free number, with no files yet.
  RelationPtr Allocate(Persistence persistence = Persistence::kLogged);
  // Marks the relation for removal by a checkpoint, with no I/O. Nobody may use it afterwards.
  void Drop(const RelationPtr& relation);

  std::vector<RelationPtr> dropped();
  // Returns all relations, with the dropped ones.
  std::vector<RelationPtr> all();

  // Returns the inventory's entries for the forks that `scope` covers, and for the relations that
  // nobody has opened.
  ByteBuffer StoreInventory(const CheckpointScope& scope, Lsn redo);
  // Syncs what was written, grown, created or truncated in the forks that `scope` covers.
  void SyncRequested(const CheckpointScope& scope);
  // Returns the latch that is held by a vacuum that truncates, and exclusively while a standby is
  // seeded.
  Latch& truncation_latch() { return truncation_latch_; }
  // Removes dropped relations that have no buffers any more, and frees their numbers.
  void Remove(const std::vector<RelationPtr>& relations);

 private:
  DataDirectory& directory_;
  const Geometry geometry_;
  Latch latch_;
  Latch truncation_latch_;
  std::map<uint32_t, Relation::StoredForks> unopened_;          // on disk at start-up
  Guarded<std::map<uint32_t, RelationPtr>> relations_{latch_};  // with the dropped ones
  Guarded<std::vector<RelationPtr>> dropped_{latch_};
  Guarded<uint32_t> taken_below_{latch_};  // no lower number is free
};

}  // namespace unplug::engine
