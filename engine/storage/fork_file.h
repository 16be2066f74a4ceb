// One fork of one relation: an array of blocks, split into segment files.
#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "engine/env/latch.h"
#include "engine/storage/inventory.h"

namespace unplug::engine {

// After a crash any segment may be short or missing. Its blocks then read as zeros, and so does the
// rest of a partial block; the inventory says whether a page was there. Writes are not synced here:
// they leave a request for the checkpoint.
class ForkFile {
 public:
  // Opens the fork. `segment_count` is one more than the highest segment on disk.
  ForkFile(DataDirectory& directory, const Geometry& geometry, RelationId relation, Fork fork,
           uint32_t segment_count, ForkInventory inventory);

  PageId PageAt(BlockNumber block) const { return {relation_, fork_, block}; }
  Fork fork() const { return fork_; }
  bool checksummed() const { return fork_ != Fork::kFreeSpace; }
  // Whether its changes go into the WAL.
  bool logged() const { return checksummed() && persistence_ == Persistence::kLogged; }
  Persistence persistence() const { return persistence_; }
  void set_persistence(Persistence persistence) { persistence_ = persistence; }
  BlockNumber size(Where where = Where::current()) const {
    directory_.env().Preempt(where);
    return size_.load();
  }
  // Returns the error for a damaged block, which names its segment file.
  Error Corruption(BlockNumber block, std::string_view problem) const;

  void Read(BlockNumber block, MutableBytes page);
  // Says what is wrong with a page that Read has returned, or returns null.
  const char* DamageOf(BlockNumber block, Bytes page);
  void Write(BlockNumber block, Bytes page);
  // Appends its entry in a checkpoint's inventory.
  void StoreInventory(Lsn redo, ByteBuffer& out);

  // Makes sure that the first segment exists.
  void Create();
  // Adds zero blocks from `first` on. The caller holds the extension latch. After a failure the
  // size is as before, and the call can be repeated.
  void Grow(BlockNumber first, uint32_t count);
  // Gives back the space that a failed Grow left past the end.
  void TrimFailedGrowth();
  // Cuts the fork short. The caller keeps all others out, has dropped the buffers past `blocks`,
  // and then calls RequestSync.
  void Truncate(BlockNumber blocks);
  // Asks the next checkpoint to sync every segment.
  void RequestSync();
  // Syncs the segments that asked for it.
  void SyncRequested();
  // Whether a segment was created since the last call, so that the directory needs a sync too.
  bool TakeCreated() { return created_segment_.exchange(false); }
  void RemoveFiles();

  Latch& extension_latch() { return extension_latch_; }
  // Returns the number of clients that wait for the extension latch.
  std::atomic<uint32_t>& extension_waiters() { return extension_waiters_; }

 private:
  struct Segment {
    std::optional<DiskFile> file;  // never closed once it is open
    std::atomic<bool> sync_requested{false};
  };
  enum class IfMissing : uint8_t { kNull, kCreate };

  std::string PathOf(uint32_t segment) const;
  uint64_t OffsetOf(BlockNumber block) const;
  uint32_t SegmentCount();
  Segment* Find(uint32_t number, IfMissing if_missing);
  void CutFiles(BlockNumber blocks);

  DataDirectory& directory_;
  const uint32_t segment_blocks_;
  const RelationId relation_;
  const Fork fork_;
  std::atomic<Persistence> persistence_{Persistence::kLogged};
  std::atomic<BlockNumber> size_{};
  std::atomic<bool> created_segment_{false};
  Latch extension_latch_;
  std::atomic<uint32_t> extension_waiters_{0};
  Guarded<BlockNumber> attempted_size_{extension_latch_};
  Latch segments_latch_;
  Guarded<std::vector<std::unique_ptr<Segment>>> segments_;
  Latch inventory_latch_;
  Guarded<ForkInventory> inventory_;
};

}  // namespace unplug::engine
