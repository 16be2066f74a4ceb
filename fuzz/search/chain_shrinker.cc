#include "fuzz/search/chain_shrinker.h"

namespace unplug::fuzz {
namespace {

constexpr Seconds kTimeToShrinkAChain{10};
constexpr size_t kMostHarmsTriedAlone = 8;

// Returns the crash for another recording, at the same distance from its start.
PlannedCrash Transferred(const Crash& crash, const Recording& other) {
  const faults::Journal& journal = *other.journal;
  const faults::Sequence shift =
      journal.start().next_sequence() - crash.journal->start().next_sequence();
  PlannedCrash moved{std::min(crash.point + shift, journal.next_sequence()), crash.plan};
  faults::DiskState before = journal.start();
  journal.Advance(before, moved.point);
  for (faults::Harm& harm : moved.plan.harms) harm.operation += shift;
  std::erase_if(moved.plan.harms,
                [&](const faults::Harm& harm) { return !PermitsEach(before, {.harms = {harm}}); });
  AddForcedLosses(before, moved.plan);
  return moved;
}

// Returns crashes that do less than this one, the least first.
std::vector<Crash> SimplerCrashes(const Crash& crash) {
  std::vector<Crash> simpler;
  const std::vector<faults::Harm>& harms = crash.plan.harms;
  const auto add = [&](faults::Sequence point, std::vector<faults::Harm> kept) {
    std::erase_if(kept, [&](const faults::Harm& harm) { return harm.operation >= point; });
    Crash other = crash;
    other.point = point;
    other.plan.harms = std::move(kept);
    if (Permits(DiskBefore(other), other.plan)) simpler.push_back(std::move(other));
  };
  if (!harms.empty()) add(crash.point, {});
  for (size_t index = 0; harms.size() > 1 && index < std::min(harms.size(), kMostHarmsTriedAlone);
       ++index) {
    add(crash.point, {harms[index]});
    std::vector<faults::Harm> others = harms;
    others.erase(others.begin() + static_cast<ptrdiff_t>(index));
    if (others.size() > 1) add(crash.point, std::move(others));
  }
  const faults::Sequence first =
      harms.empty() ? crash.journal->start().next_sequence() : harms[0].operation + 1;
  for (faults::Sequence back = crash.point - std::min(first, crash.point); back > 0; back /= 2)
    add(crash.point - back, harms);
  return simpler;
}

class ChainShrinker {
 public:
  ChainShrinker(ChainedDefect found, const ChainShrinkHooks& hooks)
      : best_(std::move(found)), hooks_(hooks) {}

  ChainedDefect Run() {
    try {
      while (LeaveOutARecording() || SimplifyACrash()) {
      }
    } catch (const OutOfTime&) {
      return std::move(best_);
    } catch (const Interruption&) {
      return std::move(best_);
    }
    return std::move(best_);
  }

 private:
  CrashChain Start(size_t length) const {
    return {best_.before.begin(), best_.before.begin() + static_cast<ptrdiff_t>(length)};
  }

  bool LeaveOutARecording() {
    for (size_t index = 1; index < best_.before.size(); ++index) {
      if (Keep(Start(index), index + 1)) return true;
    }
    return false;
  }

  bool SimplifyACrash() {
    for (size_t index = 0; index < best_.before.size(); ++index) {
      for (Crash& simpler : SimplerCrashes(best_.before[index])) {
        CrashChain chain = Start(index);
        chain.push_back(std::move(simpler));
        if (Keep(std::move(chain), index + 1)) return true;
      }
    }
    return false;
  }

  // Goes on from the chain as the best one does from its crash number `next`. Takes the result if
  // it still fails.
  bool Keep(CrashChain chain, size_t next) {
    for (;; ++next) {
      if (watch_.elapsed() > kTimeToShrinkAChain) throw OutOfTime();
      const bool is_last = next == best_.before.size();
      const Crash& model = is_last ? best_.defect.crash : best_.before[next];
      const LaterRun run{chain, model.recording->is_recovery, model.recording->injection};
      const RecordingPtr recording = hooks_.record(run);
      if (!recording) return false;
      const PlannedCrash planned = Transferred(model, *recording);
      if (!is_last) {
        chain.push_back({recording, recording->journal, planned.point, planned.plan, run.life()});
        continue;
      }
      std::optional<ChainedDefect> found =
          hooks_.find(recording, planned, IdOf(best_.defect.failure));
      if (!found) return false;
      found->before = std::move(chain);
      found->defect.crash.life = run.life();
      found->defect.count = best_.defect.count;
      best_ = std::move(*found);
      return true;
    }
  }

  ChainedDefect best_;
  const ChainShrinkHooks& hooks_;
  const Stopwatch watch_;
};

}  // namespace

ChainedDefect ShrinkChain(ChainedDefect found, const ChainShrinkHooks& hooks) {
  return ChainShrinker(std::move(found), hooks).Run();
}

}  // namespace unplug::fuzz
