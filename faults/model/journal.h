// All that a workload did to its files, and all that it promised, in order. It knows inodes and
// bytes, and nothing of who wrote them.
#pragma once

#include <vector>

#include "faults/model/assertion.h"
#include "faults/model/disk_state.h"

namespace unplug::faults {

class Journal {
 public:
  // Makes an empty journal. `start` has pending operations if the process before this one was
  // killed.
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

  // Applies our entries to `state` until the next one would be `point`.
  void Advance(DiskState& state, Sequence point) const {
    UNPLUG_ASSERT(state.next_sequence() >= start_.next_sequence() && point <= next_sequence());
    while (state.next_sequence() < point)
      state.Apply(entries_[state.next_sequence() - start_.next_sequence()]);
  }

  // Returns a copy in which `edit` has changed each entry that `chooses` picks, in their order.
  template <typename Chooses, typename Edit>
  Journal Edited(const Chooses& chooses, const Edit& edit) const {
    Journal copy = *this;
    for (EntryPtr& entry : copy.entries_) {
      if (!chooses(*entry)) continue;
      const auto edited = std::make_shared<Entry>(*entry);
      edit(*edited);
      entry = edited;
    }
    return copy;
  }

  // Returns the journal of a disk that ignores each sync that `drops` picks. Such a sync reports
  // success, so the workload would have gone on just as it did.
  template <typename Drops>
  Journal DroppingSyncs(const Drops& drops) const {
    const auto chooses = [&](const Entry& entry) {
      return entry.kind == Entry::Kind::kSync && drops(entry) &&
             entry.outcome == SyncOutcome::kDone;
    };
    return Edited(chooses, [](Entry& sync) { sync.outcome = SyncOutcome::kDropped; });
  }

  // Returns the files as a program sees them after the last entry.
  Image End() const {
    Image image = start_.Cached();
    for (const EntryPtr& entry : entries_) Perform(entry, image);
    return image;
  }

  // Returns a copy that ends just before `point`.
  Journal Before(Sequence point) const {
    Journal copy = *this;
    copy.entries_.resize(point - start_.next_sequence());
    return copy;
  }

  // Returns the latest promise before `point`, or null.
  const Entry* PromiseBefore(Sequence point) const {
    while (point-- > start_.next_sequence()) {
      if (At(point).kind == Entry::Kind::kPromise) return &At(point);
    }
    return nullptr;
  }

  // Returns the earliest promise from `point` on, or null.
  const Entry* PromiseFrom(Sequence point) const {
    for (; point < next_sequence(); ++point) {
      if (At(point).kind == Entry::Kind::kPromise) return &At(point);
    }
    return nullptr;
  }

 private:
  DiskState start_;
  std::vector<EntryPtr> entries_;
};

using JournalPtr = std::shared_ptr<const Journal>;

}  // namespace unplug::faults
