#include "engine/storage/relation_store.h"

#include <algorithm>

#include "engine/format/file_names.h"
#include "engine/format/tuple.h"

namespace unplug::engine {

Relation::Relation(DataDirectory& directory, const Geometry& geometry, RelationId id,
                   StoredForks stored)
    : id_(id),
      forks_{{{directory, geometry, id, Fork::kMain, stored[0].segment_count,
               std::move(stored[0].inventory)},
              {directory, geometry, id, Fork::kFreeSpace, stored[1].segment_count,
               std::move(stored[1].inventory)},
              {directory, geometry, id, Fork::kVisibility, stored[2].segment_count,
               std::move(stored[2].inventory)},
              {directory, geometry, id, Fork::kInit, stored[3].segment_count,
               std::move(stored[3].inventory)}}} {}

void Relation::set_persistence(Persistence persistence) {
  for (const Fork each : kDataForks) fork(each).set_persistence(persistence);
}

bool CheckpointScope::Covers(const ForkFile& file) const {
  const RelationId owner = file.PageAt({}).relation;
  if (std::ranges::count(dropped, owner, &Relation::id) > 0) return false;
  return file.persistence() == Persistence::kLogged ||
         (unlogged && file.persistence() == Persistence::kUnlogged);
}

RelationStore::RelationStore(DataDirectory& directory, const Geometry& geometry,
                             Inventory inventory)
    : directory_(directory),
      geometry_(geometry),
      latch_(directory.env()),
      truncation_latch_(directory.env(), LatchRank::kTruncation) {
  for (auto& [fork, pages] : inventory)
    unopened_[fork.first][Raw(fork.second)].inventory = std::move(pages);
  for (const std::string& name : directory.List(kTableDirectory)) {
    const std::optional<SegmentName> segment = ParseSegmentName(name);
    if (segment && segment->segment <= UINT32_MAX / geometry.segment_blocks) {
      uint32_t& count = unopened_[segment->relation][Raw(segment->fork)].segment_count;
      count = std::max(count, segment->segment + 1);
    } else if (name.starts_with(kSortFilePrefix)) {
      directory.RemoveIfPresent(fmt::format("{}/{}", kTableDirectory, name));
    }
  }
}

RelationPtr RelationStore::Open(RelationId id) {
  auto& relations = relations_.alone();
  if (const auto found = relations.find(id.number); found != relations.end()) {
    if (found->second->id() == id) return found->second;
    throw directory_.Corruption(SegmentPath({id.number, Fork::kMain, 0}), "two tables claim it");
  }
  auto relation =
      std::make_shared<Relation>(directory_, geometry_, id, std::move(unopened_[id.number]));
  unopened_.erase(id.number);
  return relations[id.number] = std::move(relation);
}

RelationPtr RelationStore::Find(uint32_t number) {
  const auto found = relations_.alone().find(number);
  return found == relations_.alone().end() ? nullptr : found->second;
}

void RelationStore::RequireFiles(RelationId id) {
  directory_.Open(SegmentPath({id.number, Fork::kMain, 0}));
}

bool RelationStore::HasUnopenedPages() const {
  return std::ranges::any_of(unopened_, [](const auto& relation) {
    return relation.second[Raw(Fork::kMain)].inventory.end() > BlockNumber{0};
  });
}

void RelationStore::DropOrphans(const std::set<uint32_t>& live) {
  while (!unopened_.empty()) Open({unopened_.begin()->first, 0});
  for (const auto& [number, relation] : relations_.alone()) {
    if (live.contains(number)) continue;
    directory_.env().Hit(Probe::kOrphanRemoved);
    Drop(relation);
  }
}

RelationPtr RelationStore::Allocate(Persistence persistence) {
  Env& env = directory_.env();
  const LatchGuard guard(latch_);
  auto& relations = relations_.write();
  const auto is_taken = [&](uint32_t number) {
    const auto found = relations.find(number);
    if (found == relations.end()) return false;
    // Redo may still replay a dropped relation's records, and must not apply them to a new table.
    return !env.HasBug(Bug::kFileNumberReused) ||
           std::ranges::count(dropped_.read(), found->second) == 0;
  };
  uint32_t number = std::max(kCatalogNumber + 1, taken_below_.read());
  while (is_taken(number)) ++number;
  taken_below_.write() = number;
  if (!relations.empty() && number < relations.rbegin()->first) env.Hit(Probe::kFileNumberReused);
  const RelationId id{number, static_cast<uint32_t>(env.Random())};
  auto relation = std::make_shared<Relation>(directory_, geometry_, id, Relation::StoredForks{});
  relation->set_persistence(persistence);
  return relations[number] = std::move(relation);
}

void RelationStore::Drop(const RelationPtr& relation) {
  const LatchGuard guard(latch_);
  if (relation->dropped_.exchange(true)) return;
  dropped_.write().push_back(relation);
  taken_below_.write() = std::min(taken_below_.read(), relation->id().number);
  directory_.env().Report({.kind = EventKind::kRelationDropped, .page = {relation->id()}});
}

std::vector<RelationPtr> RelationStore::dropped() {
  const LatchGuard guard(latch_);
  return dropped_.read();
}

std::vector<RelationPtr> RelationStore::all() {
  const LatchGuard guard(latch_);
  std::vector<RelationPtr> relations;
  relations.reserve(relations_.read().size());
  for (const auto& [number, relation] : relations_.read()) relations.push_back(relation);
  return relations;
}

ByteBuffer RelationStore::StoreInventory(const CheckpointScope& scope, Lsn redo) {
  if (directory_.env().HasBug(Bug::kInventoryAheadOfRedo)) redo = Lsn{UINT64_MAX};
  ByteBuffer entries;
  for (const RelationPtr& relation : all()) {
    for (const Fork fork : kForks) {
      if (scope.Covers(relation->fork(fork))) relation->fork(fork).StoreInventory(redo, entries);
    }
  }
  for (auto& [number, stored] : unopened_) {
    for (const Fork fork : kForks) stored[Raw(fork)].inventory.Store(number, fork, redo, entries);
  }
  return entries;
}

void RelationStore::SyncRequested(const CheckpointScope& scope) {
  bool created = false;
  for (const RelationPtr& relation : all()) {
    for (const Fork fork : kForks) {
      // A crash may have the rest of an unlogged relation, but not the fork that it is rebuilt
      // from.
      if (fork == Fork::kInit && directory_.env().HasBug(Bug::kInitForkNotSynced)) continue;
      if (scope.Covers(relation->fork(fork))) relation->fork(fork).SyncRequested();
      // An unlogged relation's files must exist, whatever they hold.
      if (scope.Covers(relation->fork(Fork::kInit))) created |= relation->fork(fork).TakeCreated();
    }
  }
  // Guards against a power loss that takes the name of a segment whose pages are durable.
  if (created) directory_.SyncDirectory(kTableDirectory, "checkpoint-directory");
}

void RelationStore::Remove(const std::vector<RelationPtr>& relations) {
  if (relations.empty()) return;
  for (const RelationPtr& relation : relations) {
    for (const Fork fork : kForks) relation->fork(fork).RemoveFiles();
  }
  // Guards against a power loss that brings an old segment back under a new table's number.
  directory_.SyncDirectory(kTableDirectory, "remove-dropped");
  const LatchGuard guard(latch_);
  const std::set<RelationPtr> gone(relations.begin(), relations.end());
  std::erase_if(dropped_.write(),
                [&](const RelationPtr& relation) { return gone.contains(relation); });
  std::erase_if(relations_.write(), [&](const auto& entry) { return gone.contains(entry.second); });
  taken_below_.write() = 0;
}

}  // namespace unplug::engine
