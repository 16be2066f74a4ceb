// Checks pin, extension and free-space-map as the engine runs, from its events and its writes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "engine/format/control.h"
#include "engine/format/events.h"
#include "faults/model/entry.h"
#include "oracle/violation.h"

namespace unplug::oracle {

class BufferWatch {
 public:
  // No honest search visits more pages of the free space map.
  static constexpr uint32_t kMaxSearchVisits = 1000;

  // Starts to watch the buffer pool. `cache` is the live page cache, and outlives the watch.
  BufferWatch(const faults::Image& cache, const Geometry& geometry)
      : cache_(cache), geometry_(geometry) {}

  void OnEvent(faults::TaskId task, const Event& event);
  void OnEntry(const faults::Entry& entry, const std::vector<faults::Block>& overwritten) const;

  // Checks that a task between two transactions holds no pin and has no I/O.
  void CheckIdle(faults::TaskId task) const;
  void CheckAllIdle() const;

 private:
  struct Buffer {
    std::vector<faults::TaskId> pins;
    // The pins that are older than the latest content lock. A pin that arrives under a cleanup lock
    // cannot look at the page until the tuples have moved.
    std::vector<faults::TaskId> pins_at_lock;
    std::optional<PageId> page;   // while it is valid
    std::optional<uint32_t> crc;  // of its bytes, when it was last locked or unlocked
    bool has_io = false;
  };
  struct Holdings {
    int pins = 0;
    int ios = 0;
    bool has_waited = false;            // its latest latch was more than tried
    std::optional<BufferId> heap_page;  // whose lock it holds
  };

  void CheckFill(const Event& event) const;
  static void CheckPageLock(Buffer& buffer, Holdings& holdings, const Event& event);
  static void CheckBytes(Buffer& buffer, Bytes bytes, bool may_differ);
  // Checks an event that is about the length of a file, or about its free space.
  void CheckFileEvent(const Event& event);
  void CheckExtension(const Event& event);
  void CheckTruncation(const PageId& first_gone);
  const faults::FileContent* FileOf(const PageId& page) const;
  uint64_t OffsetOf(const PageId& page) const;
  bool Exists(const PageId& page) const;

  const faults::Image& cache_;
  const Geometry geometry_;
  std::vector<Buffer> buffers_;
  std::set<PageId> valid_pages_;
  std::vector<Holdings> tasks_;
  std::map<std::pair<RelationId, Fork>, BlockNumber> handed_out_;  // the end of the last extension
};

}  // namespace unplug::oracle
