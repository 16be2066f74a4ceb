// Learns which places in a target touch the same page, latch or file from different tasks.
#pragma once

#include <cstdint>
#include <source_location>
#include <unordered_map>
#include <unordered_set>

namespace unplug::faults {

using TaskId = uint32_t;

// Something that tasks share. The number tells it from the others of its kind.
struct SharedObject {
  enum class Kind : uint8_t { kPage, kLatch, kFile };

  Kind kind{};
  uint32_t number = 0;

  friend bool operator==(const SharedObject&, const SharedObject&) = default;
};

class Contacts {
 public:
  // Notes that `task` touches `object` at `place`.
  void Touch(TaskId task, SharedObject object, std::source_location place);
  // Notes that the task has come to `place`. If another task too has touched what this one touched
  // last, returns how often that has been so here, this time included. Otherwise returns zero.
  uint32_t Visit(TaskId task, std::source_location place);
  // Returns what the task touched last. It has touched something.
  SharedObject LatestOf(TaskId task) const { return latest_.at(task); }
  // Whether the task has touched the object. Tasks whose numbers are 64 apart count as one.
  bool HasTouched(TaskId task, SharedObject object) const;
  // Returns a hash for each two places at which two tasks touched one object, one after the other.
  const std::unordered_set<uint64_t>& pairs() const { return pairs_; }

 private:
  struct History {
    uint64_t tasks = 0;  // a bit for each
    TaskId last_task = 0;
    uint64_t last_place = 0;
  };

  std::unordered_map<uint64_t, History> objects_;
  std::unordered_map<TaskId, SharedObject> latest_;
  std::unordered_map<uint64_t, uint32_t> visits_;  // by place
  std::unordered_set<uint64_t> pairs_;
};

}  // namespace unplug::faults
