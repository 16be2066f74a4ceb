// The alternative to page images in the WAL: each page as it was before its first change since a
// redo point, in files of their own.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/env/latch.h"
#include "engine/format/control.h"
#include "engine/format/file_names.h"
#include "engine/wal/wal.h"

namespace unplug::engine {

// An image must be durable before its page is written, and no commit waits for it. Each start-up
// and each checkpoint begins a generation, which has one file. Recovery puts every page back to its
// earliest image, and redo then goes on from whole pages.
class PhysicalLog {
 public:
  // A place in the log, counted in bytes over all generations.
  using Mark = uint64_t;

  // Saves nothing unless the control file says that the log is in use.
  PhysicalLog(DataDirectory& directory, const Control& control, Wal& wal);

  // Start-up: passes the earliest image of each page. Returns whether there was any.
  bool ReadImages(const std::function<void(const RecordBlock&)>& restore);

  // Takes a locked page that is already marked dirty and not yet changed. Does no I/O. Returns what
  // must be flushed before the page is written.
  Mark Save(const PageId& id, Bytes page);
  void Flush(Mark mark);
  void FlushAll() { Flush(end_); }
  // Bounds the images that wait in memory.
  void MakeRoom();

  // Begins a checkpoint's part of the log, between its choice of a redo point and its writing of
  // pages.
  void BeginCheckpoint(Lsn redo);
  // Removes the generations before that one, and saves from now on only if `in_use`.
  void FinishCheckpoint(bool in_use);

 private:
  struct Generation {
    PhysicalLogName name;
    WalPosition end;
    ByteBuffer appended;
    // These belong to the holder of the write latch.
    ByteBuffer writing;
    uint64_t written = 0;
    std::optional<DiskFile> file;
  };

  Generation NewGeneration(PhysicalLogName name) const;
  void WriteOut(Generation& generation);

  DataDirectory& directory_;
  Wal& wal_;
  const Lsn start_redo_;
  const uint32_t salt_;
  std::atomic<bool> in_use_;
  std::vector<PhysicalLogName> inherited_;  // the files that await removal, oldest first
  Latch write_latch_;                       // taken before the append latch
  Latch append_latch_;
  Guarded<std::deque<Generation>> generations_{append_latch_};
  Guarded<std::map<PageId, Mark>> saved_{append_latch_};  // in the last generation
  std::atomic<Mark> end_{0};
  std::atomic<Mark> durable_{0};
};

}  // namespace unplug::engine
