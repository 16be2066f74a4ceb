#include "oracle/last_flush.h"

#include "engine/format/file_names.h"

namespace unplug::oracle {

using faults::Entry;
using faults::kSectorBytes;

void LastFlush::AddLife(const faults::Journal& journal, const faults::Image& files) {
  std::erase_if(steps_,
                [&](const Step& step) { return step.sequence >= journal.start().next_sequence(); });
  for (const faults::EntryPtr& entry : journal.entries()) {
    if (entry->kind == Entry::Kind::kSync && entry->text == "wal-flush" &&
        entry->outcome != faults::SyncOutcome::kFailed)
      steps_.push_back({entry->sequence});
    if (entry->kind == Entry::Kind::kWrite &&
        files.Get(entry->inode).label.starts_with(format::kWalDirectory))
      steps_.push_back({entry->sequence, entry->inode, entry->offset / kSectorBytes,
                        (entry->end() + kSectorBytes - 1) / kSectorBytes});
  }
}

bool LastFlush::IsHitBy(const faults::Damage& damage, faults::Sequence point) const {
  // A segment has its full length from the start, so a cut always shows.
  if (damage.kind == faults::Damage::Kind::kChop) return false;
  const uint64_t first = (damage.offset - damage.offset % damage.unit()) / kSectorBytes;
  const uint64_t end = first + damage.unit() / kSectorBytes;
  int flushes = 0;
  for (auto step = steps_.rbegin(); step != steps_.rend() && flushes < 2; ++step) {
    if (step->sequence >= point) continue;
    if (step->end_sector == 0) ++flushes;
    if (step->file == damage.inode && end > step->first_sector && first < step->end_sector)
      return true;
  }
  return false;
}

}  // namespace unplug::oracle
