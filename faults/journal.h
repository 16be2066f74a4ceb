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
  const EntryPtr& Append(Entry&& entry) {
    entry.sequence = next_sequence();
    return entries_.emplace_back(std::make_shared<const Entry>(std::move(entry)));
  }

  const Entry& At(Sequence sequence) const {
    return *entries_.at(sequence - start_.next_sequence());
  }

  // Applies our entries to `state` until the next one would be `point`. The disk ignores the syncs
  // from `dropped_from` on.
  void Advance(DiskState& state, Sequence point, Sequence dropped_from = kNever) const {
    while (state.next_sequence() < point) {
      const EntryPtr& entry = entries_.at(state.next_sequence() - start_.next_sequence());
      if (entry->sequence < dropped_from || entry->outcome != SyncOutcome::kDone ||
          entry->kind != Entry::Kind::kSync) {
        state.Apply(entry);
        continue;
      }
      const auto dropped = std::make_shared<Entry>(*entry);
      dropped->outcome = SyncOutcome::kDropped;
      state.Apply(dropped);
    }
  }

 private:
  DiskState start_;
  std::vector<EntryPtr> entries_;
};

}  // namespace unplug::faults
