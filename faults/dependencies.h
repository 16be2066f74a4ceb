// Which pending operations can persist only if an earlier one has, whole.
#pragma once

#include <unordered_set>

#include "faults/disk_state.h"

namespace unplug::faults {

// Both sets answer in constant time, however many operations they hold.

// Filled in journal order.
class EarlierOperations {
 public:
  explicit EarlierOperations(const Profile& profile) : profile_(profile) {}

  void Add(const Pending& earlier);
  bool AnyRequiredBy(const Pending& later) const;

 private:
  const Profile& profile_;
  std::unordered_set<uint64_t> provided_;
};

// Filled against journal order.
class LaterOperations {
 public:
  explicit LaterOperations(const Profile& profile) : profile_(profile) {}

  void Add(const Pending& later);
  bool AnyRequires(const Pending& earlier) const;

 private:
  const Profile& profile_;
  std::unordered_set<uint64_t> needed_;
};

}  // namespace unplug::faults
