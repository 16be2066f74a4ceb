#include "fuzz/targets/program/search.h"

#include <algorithm>
#include <unordered_set>

namespace unplug::fuzz {
namespace {

// How far a search looks on for worse, once it has found that a crash can lose or split a change.
constexpr uint64_t kStatesPastMildDefect = 400;
constexpr Seconds kTimePastMildDefect{5};

bool IsMild(const Defect& defect) {
  return defect.failure.kind == kLost || defect.failure.kind == kPartial;
}

class Searcher {
 public:
  Searcher(Court& court, const SearchOptions& options, const Monitor& monitor, SearchResult& result)
      : court_(court),
        options_(options),
        budget_(options.budget),
        monitor_(monitor),
        result_(result) {}

  void Run() {
    faults::Random random(budget_.seed);
    const auto visit = [&](const faults::CrashState& state, const faults::DiskState&,
                           faults::Sequence dropped_from) {
      const Waiting& added = waiting_.emplace_back(
          Waiting{{state.point(), state.plan, dropped_from}, SceneOf(state), state.faults});
      waiting_.back().is_new = keys_.insert(court_.judge().KeyOf(added.scene)).second;
      court_.judge().Submit(added.scene);
      // In their order, so that the number of jobs changes no result.
      while (waiting_.size() >= 2 * court_.clerk().jobs() && !done_) SettleFirst();
      return !done_;
    };
    const auto go_on = [&] {
      monitor_.StopIfInterrupted();
      return keys_.size() < budget_.states && watch_.elapsed() < budget_.time;
    };
    // Up to an injected error, the run is like the one that had none.
    const faults::Recording& recording = court_.recording();
    faults::Coverage coverage =
        Survey(recording.journal, court_.scenario().faults, random, {visit, go_on},
               recording.strike ? recording.strike->next_entry : 0);
    while (!waiting_.empty() && !done_) SettleFirst();
    // The last states were visited, but not judged.
    if (!waiting_.empty() && coverage.exhaustive()) --coverage.points_exhausted;
    result_.coverage = coverage;
  }

 private:
  struct Waiting {
    Incident incident;
    Scene scene;
    faults::FaultSet faults;
    bool is_new = false;  // or the judge has seen these files before, with other promises
  };

  void SettleFirst() {
    const Waiting state = std::move(waiting_.front());
    waiting_.pop_front();
    const Ruling ruling = court_.judge().Rule(state.scene);
    Tally& tally = result_.tally;
    result_.digest =
        faults::Mix(result_.digest, state.scene.image.Hash() + (ruling.failure ? 1 : 0));
    if (state.is_new) {
      ++tally.crash_states;
      for (const faults::Fault fault : faults::kFaults)
        tally.faults[std::string(NameOf(fault))] += state.faults.Has(fault) ? 1 : 0;
      if (state.scene.lied && !ruling.failure)
        ++tally.lying_disk[kVerdictNames.at(static_cast<size_t>(ruling.verdict))];
    }
    if (ruling.failure) Take({state.incident, *ruling.failure});
    if (mild_)
      done_ = done_ || tally.crash_states > mild_->states + kStatesPastMildDefect ||
              mild_->since.elapsed() > kTimePastMildDefect;
    options_.progress(result_);
  }

  // Spares the operations that known defects of this kind turn on. If the failure then goes, it is
  // one of theirs. Otherwise what is left of it is the new defect.
  bool IsKnown(Defect& defect) {
    Incident rest = defect.incident;
    Defect* known = nullptr;
    std::erase_if(rest.plan.deviations, [&](const faults::Deviation& deviation) {
      Defect* same = Find({defect.failure.kind, court_.SignatureOf(deviation.operation)});
      if (known == nullptr) known = same;
      return same != nullptr;
    });
    if (known == nullptr) return false;
    AddForcedLosses(court_.DiskBefore(rest), rest.plan);
    if (std::optional<faults::Failure> failure = court_.Try(rest)) {
      defect = {std::move(rest), std::move(*failure)};
      return false;
    }
    ++known->count;
    return true;
  }

  Defect* Find(const faults::Failure& failure) {
    const auto found = std::ranges::find(result_.defects, IdOf(failure),
                                         [](const Defect& defect) { return IdOf(defect.failure); });
    return found == result_.defects.end() ? nullptr : &*found;
  }

  bool IsAccepted(const Defect& defect) const {
    return budget_.accepted.contains(IdOf(defect.failure));
  }

  void Take(Defect defect) {
    if ((mild_ && IsMild(defect)) || (!result_.defects.empty() && IsKnown(defect))) return;
    defect = Shrink(court_, std::move(defect));
    if (Defect* known = Find(defect.failure)) {
      ++known->count;
      return;
    }
    if (!options_.hasty) {
      const Scene scene = court_.SceneOf(defect.incident);
      court_.clerk().Recheck([&] { court_.judge().Repeat(scene); }, true);
    }
    if (!IsAccepted(defect) && !budget_.keep_going) {
      if (mild_ && IsMild(defect)) return;
      std::erase_if(result_.defects, [&](const Defect& earlier) { return !IsAccepted(earlier); });
      done_ = options_.hasty || !IsMild(defect);
      mild_ = {result_.tally.crash_states, {}};
    }
    result_.defects.push_back(std::move(defect));
  }

  struct Mark {
    uint64_t states = 0;
    Stopwatch since;
  };

  Court& court_;
  const SearchOptions& options_;
  const Budget& budget_;
  const Monitor& monitor_;
  SearchResult& result_;
  Stopwatch watch_;
  std::deque<Waiting> waiting_;
  std::unordered_set<uint64_t> keys_;
  std::optional<Mark> mild_;  // when the first defect was found, if that may not be the last word
  bool done_ = false;
};

}  // namespace

void Search(Court& court, const SearchOptions& options, const Monitor& monitor,
            SearchResult& result) {
  Searcher(court, options, monitor, result).Run();
}

}  // namespace unplug::fuzz
