// All that a workload did to its files, and all that it promised, in order. It knows inodes and
// bytes, and nothing of who wrote them.
#pragma once

#include <vector>

#include "faults/disk_state.h"

namespace unplug::faults {

class Journal {
 public:
  // `start` has pending operations if the process before this one was killed.
  explicit Journal(DiskState start) : start_(std::move(start)) {}

  const DiskState& start() const { return start_; }
  const std::vector<EntryPtr>& entries() const { return entries_; }
  Sequence next_sequence() const { return start_.next_sequence() + entries_.size(); }

  // Gives the entry its sequence number.
  const EntryPtr& Append(Entry entry) {
    entry.sequence = next_sequence();
    return entries_.emplace_back(std::make_shared<const Entry>(std::move(entry)));
  }

  // Applies our entries to `state` until the next one would be `point`.
  void Advance(DiskState& state, Sequence point) const {
    while (state.next_sequence() < point) {
      state.Apply(entries_.at(state.next_sequence() - start_.next_sequence()));
    }
  }

 private:
  DiskState start_;
  std::vector<EntryPtr> entries_;
};

}  // namespace unplug::faults
