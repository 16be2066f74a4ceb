#include "oracle/halt_watch.h"

#include "engine/format/latch_rank.h"
#include "oracle/data_files.h"

namespace unplug::oracle {

void HaltWatch::OnEvent(faults::TaskId task, const Event& event) {
  if (event.kind == EventKind::kHalt) has_halted_ = true;
  if (!has_halted_) return;
  if (event.kind == EventKind::kIoStart ||
      (event.kind == EventKind::kLatchTaken && event.count == Raw(LatchRank::kWalWrite)))
    late_.insert(task);
}

void HaltWatch::OnEntry(faults::TaskId task, const faults::Entry& entry,
                        const faults::Image& cache) const {
  if (entry.kind != faults::Entry::Kind::kWrite || !late_.contains(task)) return;
  const std::string& file = cache.Get(entry.inode).label;
  if (ParseWalSegmentName(BaseName(file)) || !LoggedPagesOf(entry, file).empty())
    throw Violation("wal-rule", "{} was written after the engine had stopped itself", file);
}

}  // namespace unplug::oracle
