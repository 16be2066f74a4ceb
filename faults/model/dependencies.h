// Which pending operations can persist only if an earlier one has.
#pragma once

#include <optional>
#include <unordered_set>

#include "faults/model/crash_plan.h"

namespace unplug::faults {

// Whether the profile keeps this operation in one order with all others of which that is true. No
// later write lengthens a file unless it has persisted.
bool IsOrderedMetadata(const Profile& profile, const Pending& operation);

// Both sets answer in constant time, however many operations they hold.

// The operations that have not persisted whole. Filled in journal order.
class EarlierOperations {
 public:
  explicit EarlierOperations(const Profile& profile) : profile_(profile) {}

  void Add(const Pending& earlier, Fate fate);
  // Whether `later` must then be lost, in place of the fate that was planned for it, if any.
  bool ForceLossOf(const Pending& later, std::optional<Fate> planned) const;

 private:
  const Profile& profile_;
  std::unordered_set<uint64_t> provided_;
};

// The operations that persist. Filled against journal order.
class LaterOperations {
 public:
  explicit LaterOperations(const Profile& profile) : profile_(profile) {}

  void Add(const Pending& later);
  // Whether `earlier` must then persist whole.
  bool AnyRequires(const Pending& earlier) const;
  // Whether it is an append whose length must then persist, with or without its data.
  bool AnyRequiresLengthOf(const Pending& earlier) const;

 private:
  const Profile& profile_;
  std::unordered_set<uint64_t> needed_;
};

}  // namespace unplug::faults
