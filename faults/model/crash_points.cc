#include "faults/model/crash_points.h"

#include <algorithm>
#include <utility>

namespace unplug::faults {

std::vector<CrashPoint> CrashPoints(const Journal& journal, FaultSet faults, Sequence first_point,
                                    Random& random) {
  const bool power_fails = faults != FaultSet{Fault::kKill};
  // The salt decides which kind of point has the first turn.
  const uint64_t salt = random.Next();
  std::map<uint64_t, std::vector<CrashPoint>> by_kind;
  bool risky_promise = false;
  const auto add = [&](std::string kind, Sequence point, bool kill) {
    if (kill ? !faults.Has(Fault::kKill) : !power_fails) return;
    const bool follows = !kill && std::exchange(risky_promise, false);
    std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
    if (point >= first_point) by_kind[Mix(salt, Hash(kind))].push_back({point, kill, follows});
  };
  DiskState disk = journal.start();
  for (const EntryPtr& entry : journal.entries()) {
    disk.Apply(entry);
    // The order of stores through a mapping is not known, so no process is stopped among them.
    if (entry->mapped) continue;
    add("kill", entry->sequence, true);
    if (entry->kind == Entry::Kind::kSync) {
      add(entry->text + ' ' + disk.durable().Get(entry->inode).label, entry->sequence, false);
    } else if (entry->kind == Entry::Kind::kPromise) {
      add("promise", entry->sequence, false);
      risky_promise = !disk.pending().empty();
    } else if (!faults.Has(Fault::kLose)) {
      add("change", entry->sequence, false);
    }
  }
  add("end", journal.next_sequence(), false);
  add("kill", journal.next_sequence(), true);
  for (auto& [kind, points] : by_kind) random.Shuffle(points);
  return InTurns(std::move(by_kind));
}

}  // namespace unplug::faults
