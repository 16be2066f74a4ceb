#include "oracle/halt_watch.h"

#include "engine/format/latch_rank.h"
#include "oracle/data_files.h"

namespace unplug::oracle {

void HaltWatch::OnEvent(faults::TaskId task, const Event& event) {
  if (event.kind == EventKind::kRelationDropped) dropped_relations_.insert(event.page.relation);
  if (event.kind == EventKind::kChangesDropped && !dropped_relations_.contains(event.page.relation))
    dropped_changes_.insert(event.page);
  if (event.kind == EventKind::kTruncate) {
    dropped_changes_.erase(dropped_changes_.lower_bound(event.page),
                           dropped_changes_.upper_bound(
                               {event.page.relation, event.page.fork, BlockNumber{UINT32_MAX}}));
  }
  if (event.kind == EventKind::kHalt) has_halted_ = true;
  if (!has_halted_) return;
  if (event.kind == EventKind::kIoStart ||
      (event.kind == EventKind::kLatchTaken && event.count == Raw(LatchRank::kWalWrite)))
    late_.insert(task);
}

void HaltWatch::CheckEnd() const {
  if (has_halted_ || dropped_changes_.empty()) return;
  throw Violation("wal-rule",
                  "the engine has dropped changes to {}, and has neither cut it off nor stopped",
                  Describe(*dropped_changes_.begin()));
}

void HaltWatch::OnEntry(faults::TaskId task, const faults::Entry& entry,
                        const faults::Image& cache) const {
  if (entry.kind != faults::Entry::Kind::kWrite || !late_.contains(task)) return;
  const std::string& file = cache.Get(entry.inode).label;
  if (ParseWalSegmentName(BaseName(file)) || !LoggedPagesOf(entry, file).empty())
    throw Violation("wal-rule", "{} was written after the engine had stopped itself", file);
}

}  // namespace unplug::oracle
