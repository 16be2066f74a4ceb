#include "fuzz/search/schedules.h"

namespace unplug::fuzz {
namespace {

constexpr uint64_t kLeastQuietSchedules = 100;
constexpr uint64_t kQuietSchedulesPerPlace = 8;

}  // namespace

Schedules::Schedules(const Recording& first, uint64_t most, bool ends_early, uint64_t seed)
    : ends_early_(ends_early), random_(seed), first_turn_(random_.Below(UINT32_MAX)) {
  if (most == 0) return;
  std::set<pid_t> tasks;
  std::set<uint64_t> places;
  bool can_be_outrun = false;
  for (const faults::EntryPtr& entry : first.journal->entries()) {
    const faults::Origin origin = first.OriginOf(entry->sequence);
    can_be_outrun = can_be_outrun || origin.can_be_outrun;
    tasks.insert(origin.task);
    if (entry->kind != faults::Entry::Kind::kPromise) places.insert(first.PlaceOf(entry->sequence));
  }
  // A runtime's own threads, which make no call on the disk and no promise, race with nothing.
  if (!can_be_outrun || tasks.size() < 2) return;
  most_ = most;
  places_ = std::max(1U, static_cast<uint32_t>(places.size()));
  Note(first);
}

bool Schedules::HasMore() const {
  return made_ < most_ &&
         (!ends_early_ || made_ - made_at_last_news_ <
                              std::max({kLeastQuietSchedules, kQuietSchedulesPerPlace * places_,
                                        made_at_last_news_}));
}

faults::Schedule Schedules::Next() {
  // Each place has a turn with stalls before its calls, and one with stalls after them. The first
  // round has the plainest stalls. Most races need one slow place, but some need two or three.
  const bool is_first_round = made_ < 2 * uint64_t{places_};
  faults::Schedule schedule;
  schedule.slow_place_odds = !is_first_round && random_.OneIn(4) ? (places_ + 2) / 3 : places_;
  const uint64_t turns = 2 * uint64_t{schedule.slow_place_odds};
  schedule.seed = (first_turn_ + made_++) % turns +
                  (is_first_round ? 0 : turns * (1 + random_.Below(UINT32_MAX)));
  return schedule;
}

void Schedules::Note(const Recording& recording) {
  const std::vector<faults::EntryPtr>& entries = recording.journal->entries();
  for (size_t index = 1; index < entries.size(); ++index) {
    const faults::Sequence entry = entries[index]->sequence;
    if (recording.OriginOf(entry - 1).task != recording.OriginOf(entry).task &&
        orders_.insert(faults::Mix(recording.PlaceOf(entry - 1), recording.PlaceOf(entry))).second)
      made_at_last_news_ = made_;
  }
}

}  // namespace unplug::fuzz
