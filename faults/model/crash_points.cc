#include "faults/model/crash_points.h"

#include <array>
#include <map>
#include <unordered_map>
#include <utility>

namespace unplug::faults {
namespace {

// The places in the program that have left something unsynced, at rising points.
class UnsyncedPlaces {
 public:
  explicit UnsyncedPlaces(const Places& places) : places_(places) {}

  // Returns a hash of those places, and of whether each has an operation from before `promise`.
  uint64_t HashAt(const DiskState& disk, Sequence promise) {
    const std::vector<Pending>& pending = disk.pending();
    // Only the operations after the first that has become durable need another look.
    size_t same = 0;
    for (size_t end = std::min(seen_.size(), pending.size()); same < end;) {
      const size_t middle = (same + end) / 2;
      if (seen_[middle] == pending[middle].entry->sequence) {
        same = middle + 1;
      } else {
        end = middle;
      }
    }
    if (same < seen_.size())
      std::erase_if(earliest_, [&](const auto& place) { return place.second >= seen_[same]; });
    seen_.resize(same);
    for (const Pending& operation : std::span(pending).subspan(same)) {
      const Entry& entry = *operation.entry;
      seen_.push_back(entry.sequence);
      const auto [place, is_new] = known_places_.try_emplace(entry.sequence);
      if (is_new) place->second = places_.Of(entry);
      if (!entry.ignored) earliest_.try_emplace(place->second, entry.sequence);
    }
    uint64_t hash = 0;
    for (const auto& [place, earliest] : earliest_)
      hash = Mix(Mix(hash, place), earliest < promise ? 1 : 0);
    return hash;
  }

 private:
  const Places& places_;
  std::unordered_map<Sequence, uint64_t> known_places_;
  std::map<uint64_t, Sequence> earliest_;  // by place
  std::vector<Sequence> seen_;             // the operations that were pending at the last point
};

}  // namespace

std::vector<CrashPoint> CrashPoints(const Journal& journal, FaultSet faults, Sequence first_point,
                                    const Places& places) {
  const bool power_fails = faults != FaultSet{Fault::kKill};
  std::vector<CrashPoint> points;
  UnsyncedPlaces unsynced(places);
  DiskState disk = journal.start();
  std::optional<Sequence> last_promise;
  std::array<bool, 2> follows_promise{};  // the next power loss, and the next kill
  const auto add = [&](bool kill) {
    const Sequence point = disk.next_sequence();
    const bool follows = std::exchange(follows_promise.at(kill ? 1 : 0), false);
    if (point < first_point || (kill ? !faults.Has(Fault::kKill) : !power_fails)) return;
    const Phase phase = follows                     ? Phase::kAfterPromise
                        : last_promise              ? Phase::kWork
                        : point < places.work_start ? Phase::kStartUp
                                                    : Phase::kBeforeFirstPromise;
    const uint64_t next = point < journal.next_sequence() ? places.Of(journal.At(point)) : 0;
    const uint64_t group = Mix(Mix(next, static_cast<uint64_t>(phase)),
                               kill ? 1 : unsynced.HashAt(disk, last_promise.value_or(0)));
    points.push_back({point, kill, {.group = group, .lane = kill ? 1U : 0U, .phase = phase}});
  };
  for (const EntryPtr& entry : journal.entries()) {
    const bool is_promise = entry->kind == Entry::Kind::kPromise;
    // The order of stores through a mapping is not known, so no process is stopped among them.
    if (!entry->mapped) {
      add(true);
      if (is_promise || entry->kind == Entry::Kind::kSync || !faults.Has(Fault::kLose)) add(false);
    }
    disk.Apply(entry);
    if (!is_promise) continue;
    last_promise = entry->sequence;
    follows_promise = {true, true};
  }
  add(true);
  add(false);
  return points;
}

}  // namespace unplug::faults
