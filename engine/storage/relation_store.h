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
  using SegmentCounts = std::array<uint32_t, kForks.size()>;

  Relation(DataDirectory& directory, const Geometry& geometry, RelationId id,
           const SegmentCounts& segments);

  RelationId id() const { return id_; }
  ForkFile& fork(Fork fork) { return forks_[Raw(fork)]; }
  ForkFile& main() { return fork(Fork::kMain); }

 private:
  RelationId id_;
  std::array<ForkFile, kForks.size()> forks_;
};

using RelationPtr = std::shared_ptr<Relation>;

// A dropped relation keeps its files and its number until a checkpoint has passed its last record.
// So redo never meets a record for a file that is gone, or that belongs to another table by now.
class RelationStore {
 public:
  // Lists the table directory.
  RelationStore(DataDirectory& directory, const Geometry& geometry);

  // Start-up only: the relation with this id, whether or not it has files.
  RelationPtr Open(RelationId id);
  // Start-up only: throws kCorrupt if the relation has no main file.
  void RequireFiles(RelationId id);
  // Start-up only: drops every relation whose number is not in `live`.
  void DropOrphans(const std::set<uint32_t>& live);

  // A new relation under the lowest free number, with no files yet.
  RelationPtr Allocate();
  // Does no I/O. Nobody may use the relation afterwards.
  void Drop(const RelationPtr& relation);

  std::vector<RelationPtr> dropped();
  // Syncs what was written, grown, created or truncated, except in `skipped`.
  void SyncRequested(const std::vector<RelationPtr>& skipped);
  // Removes dropped relations that have no buffers any more, and frees their numbers.
  void Remove(const std::vector<RelationPtr>& relations);

 private:
  DataDirectory& directory_;
  const Geometry geometry_;
  Latch latch_;
  std::map<uint32_t, Relation::SegmentCounts> unopened_;        // on disk at start-up
  Guarded<std::map<uint32_t, RelationPtr>> relations_{latch_};  // with the dropped ones
  Guarded<std::vector<RelationPtr>> dropped_{latch_};
};

}  // namespace unplug::engine
