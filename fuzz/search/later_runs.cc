#include "fuzz/search/later_runs.h"

#include "fuzz/search/injections.h"

namespace unplug::fuzz {
namespace {

constexpr size_t kMostRecoveriesInARow = 2;
constexpr uint64_t kFloorRunsPerDepth = 3;
constexpr size_t kMostRunsOfAKind = 16;
constexpr uint64_t kWeightWithoutDebris = 3;
// Of the first recording's floor, and as many beyond that. Other recordings offer fewer.
constexpr uint64_t kStatesOffered = 400;

size_t RecoveriesInARow(const CrashChain& chain) {
  return std::find_if(chain.rbegin(), chain.rend(),
                      [](const Crash& crash) { return !crash.recording->is_recovery; }) -
         chain.rbegin();
}

// Returns a number that is equal for crashes at one place in the program that do like harm.
uint64_t KindOfCrash(const Crash& crash) {
  const Recording& recording = *crash.recording;
  const std::vector<faults::Harm>& harms = crash.plan.harms;
  const uint64_t where = faults::Mix(static_cast<uint64_t>(crash.plan.kind),
                                     crash.point > crash.journal->start().next_sequence()
                                         ? recording.PlaceOf(crash.point - 1)
                                         : 0);
  return harms.empty() ? where
                       : faults::Mix(where, faults::Mix(recording.PlaceOf(harms[0].operation),
                                                        static_cast<uint64_t>(harms[0].fate)));
}

// `lasting` are the files that have a name at the start or at the end of the recording.
bool LeavesDebris(const faults::DiskState& before, const faults::CrashState& state,
                  const std::set<faults::Inode>& lasting) {
  return !state.disk.pending().empty() || PersistsOutOfOrder(before, state.plan) ||
         std::ranges::any_of(
             state.plan.harms,
             [](const faults::Harm& harm) { return harm.fate != faults::Fate::kLost; }) ||
         std::ranges::any_of(state.disk.durable().Files(),
                             [&](faults::Inode file) { return !lasting.contains(file); });
}

uint64_t DigestOfPromises(const CrashChain& chain) {
  uint64_t digest = 0;
  for (const Crash& crash : chain) {
    const faults::Entry* promise = crash.journal->PromiseBefore(crash.point);
    if (promise != nullptr) digest = faults::Mix(digest, faults::Hash(promise->text));
  }
  return digest;
}

}  // namespace

uint64_t LaterRuns::floor_size() const {
  return kFloorRunsPerDepth *
         (target_.most_lives - 1 + (target_.has_recovery ? kMostRecoveriesInARow : 0));
}

void LaterRuns::Offer(const LaterRun& run, const RecordingPtr& recording) {
  if (floor_size() == 0 || recording->first_point() > recording->journal->next_sequence()) return;
  if (!run.from.empty() && !run.injection) OfferErrors(run, *recording);
  if (run.life() + 1 == target_.most_lives && !target_.has_recovery) return;

  const faults::JournalPtr& journal = recording->journal;
  std::set<faults::Inode> lasting;
  for (const faults::Image& image : {journal->start().Cached(), *recording->end}) {
    for (const faults::Inode file : image.Files()) lasting.insert(file);
  }
  CrashChain chain = run.from;
  chain.emplace_back();
  const bool is_first = run.from.empty() && recording->hits.empty();
  uint64_t left = 0;
  const auto visit = [&](const faults::CrashState& state, const faults::CrashWalk& walk) {
    chain.back() = {recording, journal, state.point(), state.plan, run.life()};
    const uint64_t key = faults::Mix(state.hash, DigestOfPromises(chain));
    if (Permits(walk.disk(), state.plan) && (!is_first || shard_.Has(key)))
      OfferStart(chain, key, LeavesDebris(walk.disk(), state, lasting));
    return left-- > 0;
  };

  // After an error, a program often stops by itself.
  std::set<uint64_t> seen;
  faults::CrashWalk walk(journal, seen);
  walk.MoveTo(journal->next_sequence());
  for (const auto kind : {faults::CrashPlan::Kind::kKill, faults::CrashPlan::Kind::kKillAndEvict}) {
    if (faults_.Has(faults::Fault::kKill)) visit({walk.disk(), {kind}}, walk);
  }
  faults::Explorer explorer(journal, {.faults = faults_ & faults::kHonestFaults,
                                      .seed = random_.Next(),
                                      .first_point = recording->first_point(),
                                      .places = recording->places()});
  left = is_first ? kStatesOffered : kStatesOffered / 4;
  explorer.VisitFloor({visit});
  left = is_first ? kStatesOffered : kStatesOffered / 16;
  explorer.VisitRest({visit});
}

void LaterRuns::OfferErrors(const LaterRun& run, const Recording& recording) {
  const RankedInjections injections = RankInjections(
      recording.fallible_calls, faults_, recording.journal->start().profile(), random_.Next());
  for (size_t index = 0;
       index <
       std::min<size_t>(injections.all.size(), std::max(injections.in_floor, kStatesOffered / 4));
       ++index)
    Add({run.from, run.only_recovers, injections.all[index]}, injections.places[index],
        index < injections.in_floor);
}

void LaterRuns::OfferStart(const CrashChain& chain, uint64_t state, bool has_debris) {
  const size_t life = chain.back().life;
  for (const bool only_recovers : {true, false}) {
    const bool is_wanted =
        only_recovers ? target_.has_recovery && RecoveriesInARow(chain) < kMostRecoveriesInARow
                      : life + 1 < target_.most_lives;
    if (is_wanted && seen_.insert(faults::Mix(state, only_recovers ? 0 : life + 1)).second)
      Add({chain, only_recovers}, KindOfCrash(chain.back()), has_debris);
  }
}

void LaterRuns::Add(LaterRun run, uint64_t kind_key, bool has_debris) {
  const bool has_error = run.injection || std::ranges::any_of(run.from, [](const Crash& crash) {
                           return crash.recording->HasErrorBefore(crash.point);
                         });
  Depth& depth =
      depths_[{has_error, run.life(), run.only_recovers ? 1 + RecoveriesInARow(run.from) : 0}];
  Kind& kind = depth.kinds[faults::Mix(kind_key, has_debris ? 1 : 0)];
  kind.weight = has_debris ? 1 : kWeightWithoutDebris;
  ++kind.offers;
  if (kind.runs.size() < kMostRunsOfAKind) {
    kind.runs.push_back(std::move(run));
    ++depth.waiting;
    ++waiting_;
  } else if (const uint64_t slot = random_.Below(kind.offers); slot < kMostRunsOfAKind) {
    kind.runs[slot] = std::move(run);
  }
}

LaterRun LaterRuns::Take() {
  Depth& depth = std::ranges::min_element(depths_, {}, [](const auto& one) {
                   return std::pair(one.second.waiting == 0, one.second.turns / kFloorRunsPerDepth);
                 })->second;
  // The salt breaks ties.
  const uint64_t salt = random_.Next();
  Kind& kind = std::ranges::min_element(depth.kinds, {}, [&](const auto& one) {
                 return std::tuple(one.second.runs.empty(), one.second.turns + one.second.weight,
                                   faults::Mix(salt, one.first));
               })->second;
  ++depth.turns;
  kind.turns += kind.weight;
  --depth.waiting;
  --waiting_;
  std::swap(kind.runs[random_.Below(kind.runs.size())], kind.runs.back());
  LaterRun run = std::move(kind.runs.back());
  kind.runs.pop_back();
  return run;
}

}  // namespace unplug::fuzz
