#include "fuzz/search/run_shrinker.h"

#include <algorithm>
#include <deque>

#include "faults/model/crash_points.h"
#include "fuzz/search/injections.h"
#include "fuzz/search/nearby.h"

namespace unplug::fuzz {
namespace {

// A smaller run needs luck with its schedule and its crashes, so each round tries harder.
constexpr std::array<uint64_t, 4> kTriesByRound = {1, 4, 16, 64};
// In a longer life the time is better spent on removing operations.
constexpr size_t kMaxOperationsToHalve = 12;
constexpr size_t kFewOperations = 3;

// Removes `count` operations from the one at `first` on, counting through the clients in turn.
void EraseOperations(Life& life, size_t first, size_t count) {
  size_t index = 0;
  for (std::vector<Operation>& client : life.clients) {
    std::erase_if(client, [&](const Operation&) { return index++ - first < count; });
  }
}

// One client then performs all operations, taking one from each in turn.
void MergeClients(Life& life) {
  std::map<size_t, std::vector<Operation>> lists;
  for (std::vector<Operation>& client : life.clients)
    lists.emplace(lists.size(), std::move(client));
  life.clients = {faults::InTurns(std::move(lists))};
}

class Shrinker {
 public:
  Shrinker(const Target& target, const Finding& finding, const ShrinkBudget& budget,
           const Launcher& launcher, size_t jobs)
      : target_(target), launcher_(launcher), budget_(budget), finding_(finding) {
    while (clients_.size() < jobs)
      clients_.emplace_back(target, FaultLimits(), RunOptions(), launcher);
    best_ = clients_[0].RunOf(finding);
  }

  RunResult Shrink() { return target_.info().is_simulated ? ShrinkSimulated() : ShrinkReal(); }

 private:
  // Each candidate costs a thousand times as much, and none can be planned step by step.
  RunResult ShrinkReal() {
    for (const uint64_t tries : std::span(kTriesByRound).first(2)) {
      tries_ = tries;
      DropAllSyncs();
      DropLives();
      for (size_t life = best_.lives.size(); life-- > 0;) {
        DropInjections(life);
        if (life < best_.lives.size() && best_.lives[life].schedule.slow_place_odds > 0)
          Try(life, [](Life& edited) { edited.schedule = {}; });
        if (life < best_.lives.size() && best_.lives[life].clients.size() > 1)
          Try(life, MergeClients);
        DropOperations(life);
      }
      ResetKnobs();
      for (size_t life = best_.lives.size(); life-- > 0;) HalveArguments(life);
      if (best_.operation_count() <= kFewOperations) break;
    }
    MeasureRepeats();
    return {.findings = {finding_}};
  }

  void MeasureRepeats() {
    constexpr uint64_t kEnoughRepeats = 4;
    constexpr uint64_t kMostTries = 16;
    is_measuring_ = true;
    out_of_time_ = false;
    uint64_t repeats = 0;
    uint64_t tries = 0;
    // They may still be at work on a candidate.
    clients_.clear();
    WorkerClient client(target_, FaultLimits(), RunOptions(), launcher_);
    while (repeats < kEnoughRepeats && tries < kMostTries && HasTime()) {
      client.Start(RerunOf(best_, tries));
      const std::optional<RunResult> result = Await(client);
      if (!result) break;
      ++tries;
      repeats += result->finding() && result->finding()->id() == finding_.id() ? 1 : 0;
    }
    if (tries == 0) return;
    Case saved = ParseCase(finding_.run, target_.info().operations);
    saved.settings[kRepeatsSetting] = std::to_string(repeats);
    saved.settings[kTriesSetting] = std::to_string(tries);
    finding_.run = FormatCase(saved, target_.info().operations);
  }

  RunResult ShrinkSimulated() {
    for (const uint64_t tries : kTriesByRound) {
      tries_ = tries;
      for (size_t before = SIZE_MAX; best_.operation_count() < before && !out_of_time_;) {
        before = best_.operation_count();
        DropTails();
        DropLives();
        for (size_t life = best_.lives.size(); life-- > 0;) DropOperations(life);
      }
      tries_ = 1;
      ResetKnobs();
      Tidy();
    }
    Run plainer = best_;
    DropUnusedFaults(plainer);
    for (const Run* run : {&plainer, &best_}) {
      RunResult result = WorkerClient(target_, {}, {}, launcher_).Perform(*run);
      if (result.finding() && result.finding()->id() == finding_.id()) return result;
    }
    return {.findings = {finding_}};
  }

  bool HasTime() {
    out_of_time_ = out_of_time_ || !budget_({best_.operation_count(), candidates_, is_measuring_});
    return !out_of_time_;
  }

  // Nothing if the time runs out first.
  std::optional<RunResult> Await(WorkerClient& client) {
    while (HasTime()) {
      if (client.worker().Await()) return client.Finish();
      client.worker().EndIfStuck(kStuckAfter);
    }
    return std::nullopt;
  }

  // Performs the candidates in their order, as they are, and keeps the first that still fails.
  // Spare workers start on the next ones meanwhile. Returns how many came before that one.
  std::optional<uint64_t> TryInOrder(uint64_t count,
                                     const std::function<Run(uint64_t)>& candidate) {
    const auto client = [&](uint64_t index) -> WorkerClient& {
      return clients_[index % clients_.size()];
    };
    for (uint64_t index = 0, started = 0; index < count && HasTime(); ++index) {
      for (; started < std::min(count, index + clients_.size()); ++started)
        client(started).Start(candidate(started));
      const std::optional<RunResult> result = Await(client(index));
      if (!result) break;
      ++candidates_;
      if (!result->finding() || result->finding()->id() != finding_.id()) continue;
      finding_ = *result->finding();
      best_ = client(index).RunOf(finding_);
      while (--started > index) client(started).Abandon();
      return index;
    }
    return std::nullopt;
  }

  bool TryExactly(const Run& candidate) {
    return TryInOrder(1, [&](uint64_t) { return candidate; }).has_value();
  }

  // Edits one life. That moves all later steps and entries, so the crashes are searched anew.
  template <typename Edit>
  bool Try(size_t life, const Edit& edit) {
    if (life >= best_.lives.size() || out_of_time_) return false;
    Run candidate = best_;
    edit(candidate.lives[life]);
    return Search(candidate, life);
  }

  bool Search(const Run& candidate, size_t first_life) {
    const std::optional<uint64_t> kept = TryInOrder(tries_, [&](uint64_t attempt) {
      const uint64_t number = attempt == 0 ? 0 : variants_ + attempt;
      return target_.info().is_simulated ? Nearby(candidate, first_life, number)
                                         : NearbyWithItsStalls(candidate, first_life, number);
    });
    variants_ += kept.value_or(tries_ - 1);
    return kept.has_value();
  }

  // What a client had not begun by the crash or the failure can go with no other change at all.
  void DropTails() {
    for (size_t life = 0; life < best_.lives.size(); ++life) {
      for (size_t client = 0;
           life < best_.lives.size() && client < best_.lives[life].clients.size(); ++client) {
        for (size_t cut = best_.lives[life].clients[client].size(); cut > 0; cut /= 2) {
          Run candidate = best_;
          std::vector<Operation>& operations = candidate.lives[life].clients[client];
          if (cut > operations.size()) continue;
          operations.resize(operations.size() - cut);
          if (TryExactly(candidate) && life >= best_.lives.size()) return;
        }
      }
    }
  }

  void DropLives() {
    for (size_t life = 0; life + 1 < best_.lives.size();) {
      Run candidate = best_;
      candidate.lives.erase(candidate.lives.begin() + static_cast<ptrdiff_t>(life));
      if (Search(candidate, life)) continue;
      // Its work may be needed, and only its crash not.
      Clients& clients = candidate.lives[life].clients;
      const Clients& earlier = best_.lives[life].clients;
      clients.resize(std::max(clients.size(), earlier.size()));
      for (size_t i = 0; i < earlier.size(); ++i)
        clients[i].insert(clients[i].begin(), earlier[i].begin(), earlier[i].end());
      if (!Search(candidate, life)) ++life;
    }
  }

  size_t OperationsIn(size_t life) const {
    return life < best_.lives.size() ? best_.lives[life].operation_count() : 0;
  }

  void DropOperations(size_t life) {
    for (size_t chunk = OperationsIn(life); chunk > 0; chunk /= 2) {
      for (size_t first = 0; first < OperationsIn(life) && !out_of_time_;) {
        if (!Try(life, [&](Life& edited) { EraseOperations(edited, first, chunk); }))
          first += chunk;
      }
    }
  }

  // All at once, since operations that must agree on a key can change only together.
  void CapFirstArguments() {
    for (const uint32_t cap : {0, 1, 4}) {
      Run candidate = best_;
      bool changed = false;
      for (Life& life : candidate.lives) {
        for (std::vector<Operation>& client : life.clients) {
          for (Operation& operation : client) {
            if (operation.arguments[0] <= cap) continue;
            operation.arguments[0] = cap;
            target_.Redraw(operation);
            changed = true;
          }
        }
      }
      if (!changed || Search(candidate, 0)) return;
    }
  }

  void Tidy() {
    CapFirstArguments();
    for (size_t life = best_.lives.size(); life-- > 0;) {
      Try(life, [](Life& edited) {
        std::erase_if(edited.clients, [](const auto& client) { return client.empty(); });
      });
      DropInjections(life);
      Try(life, [](Life& edited) { edited.schedule = {}; });
      for (uint32_t faults::Schedule::* odds :
           {&faults::Schedule::mean_steps_per_stall, &faults::Schedule::mark_stall_odds,
            &faults::Schedule::wake_stall_odds, &faults::Schedule::slow_place_odds,
            &faults::Schedule::aimed_stall_odds}) {
        Try(life, [&](Life& edited) { edited.schedule.*odds = 0; });
      }
      HalveArguments(life);
      DropHarms(life);
      DropOtherDiskCrashes(life);
    }
  }

  // A disk that drops its syncs from the tenth on needs the operations that make the first nine.
  void DropAllSyncs() {
    const size_t last = best_.lives.size() - 1;
    if (std::ranges::all_of(best_.lives[last].injections, CanBeRecorded)) return;
    Try(last, [](Life& edited) {
      edited.injections = {
          {faults::Call::kSync, faults::InjectedError::kDropped, 0, kMaxCaseItems}};
    });
  }

  void DropInjections(size_t life) {
    const auto count = [&] {
      return life < best_.lives.size() ? best_.lives[life].injections.size() : 0;
    };
    for (size_t index = count(); index-- > 0;) {
      if (index >= count()) continue;
      Try(life, [&](Life& edited) {
        edited.injections.erase(edited.injections.begin() + static_cast<ptrdiff_t>(index));
      });
    }
  }

  void ResetKnobs() {
    const Knobs& plain = target_.info().plain_knobs;
    std::vector<std::string> odd;
    for (const auto& [name, value] : plain) {
      if (best_.knobs.contains(name) && best_.knobs.at(name) != value) odd.push_back(name);
    }
    const std::function<void(std::span<const std::string>)> reset = [&](auto names) {
      Run candidate = best_;
      for (const std::string& name : names) candidate.knobs[name] = plain.at(name);
      if (names.empty() || Search(candidate, 0) || names.size() == 1) return;
      reset(names.first(names.size() / 2));
      reset(names.subspan(names.size() / 2));
    };
    reset(odd);
  }

  void HalveArguments(size_t life) {
    const size_t halvings =
        OperationsIn(life) <= kMaxOperationsToHalve ? OperationsIn(life) * kSizedArguments : 0;
    for (size_t index = 0; index < halvings; ++index)
      HalveArgument(life, index / kSizedArguments, index % kSizedArguments);
  }

  void HalveArgument(size_t life, size_t index, size_t argument) {
    const auto place = [&](Life& edited) -> Operation& {
      size_t rest = index;
      auto client = edited.clients.begin();
      for (; rest >= client->size(); ++client) rest -= client->size();
      return (*client)[rest];
    };
    const auto halve = [&](Life& edited) {
      place(edited).arguments.at(argument) /= 2;
      target_.Redraw(place(edited));
    };
    while (index < OperationsIn(life) && place(best_.lives[life]).arguments.at(argument) > 1 &&
           Try(life, halve)) {
    }
  }

  void DropHarms(size_t life) {
    const auto count = [&] {
      return life < best_.lives.size() && !best_.lives[life].crashes.empty()
                 ? best_.lives[life].crashes[0].plan.harms.size()
                 : 0;
    };
    for (size_t left = count(); left > 0 && left <= count(); --left) {
      const size_t index = left - 1;
      Run candidate = best_;
      std::vector<faults::Harm>& harms = candidate.lives[life].crashes[0].plan.harms;
      harms.erase(harms.begin() + static_cast<ptrdiff_t>(index));
      if (!TryExactly(candidate) && life + 1 < candidate.lives.size()) Search(candidate, life + 1);
    }
  }

  void DropOtherDiskCrashes(size_t life) {
    const auto count = [&] {
      return life < best_.lives.size() && best_.lives[life].other_disk_crashes
                 ? best_.lives[life].other_disk_crashes->size()
                 : 0;
    };
    for (size_t left = count(); left > 0 && left <= count(); --left) {
      Run candidate = best_;
      std::vector<PlannedCrash>& crashes = *candidate.lives[life].other_disk_crashes;
      crashes.erase(crashes.begin() + static_cast<ptrdiff_t>(left - 1));
      TryExactly(candidate);
    }
  }

  std::deque<WorkerClient> clients_;
  const Target& target_;
  const Launcher& launcher_;
  const ShrinkBudget& budget_;
  Finding finding_;
  Run best_;
  uint64_t tries_ = 1;
  uint64_t variants_ = 0;
  uint64_t candidates_ = 0;
  bool out_of_time_ = false;
  bool is_measuring_ = false;
};

}  // namespace

ShrinkBudget UsualShrinkBudget(const std::function<bool()>& stops) {
  constexpr size_t kSmallOperations = 10;
  // Counted and not timed, so that a finding shrinks to the same case on any machine that is fast
  // enough to get there.
  return [stops, end = std::chrono::steady_clock::now() +
                       std::chrono::minutes(1)](const ShrinkProgress& progress) {
    if (progress.is_measuring) return !stops();
    return progress.candidates < (progress.operations <= kSmallOperations ? 800 : 10'000) &&
           std::chrono::steady_clock::now() < end && !stops();
  };
}

bool IsWorthShrinking(const Finding& finding) {
  return finding.repeats && finding.failure.cause != kOutOfProcessorTime &&
         finding.failure.kind != "nondeterminism";
}

RunResult Shrink(const Target& target, const Finding& finding, const ShrinkBudget& budget,
                 const Launcher& launcher, size_t jobs) {
  return Shrinker(target, finding, budget, launcher, jobs).Shrink();
}

}  // namespace unplug::fuzz
