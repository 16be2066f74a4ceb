#include "fuzz/search/crash_search.h"

#include <algorithm>

#include "fuzz/search/crash_shrinker.h"

namespace unplug::fuzz {
namespace {

// How far a search looks on for worse, once it has found a mild defect.
constexpr uint64_t kStatesPastMildDefect = 400;
constexpr Seconds kTimePastMildDefect{5};
// Or, in a floor that is longer than that, so many states for each group of like crashes.
constexpr uint64_t kStatesOfAGroupPastMildDefect = 3;

faults::ExploreOptions WithPlaces(faults::ExploreOptions options, const Recording& recording) {
  options.places = recording.places();
  return options;
}

}  // namespace

CrashSearch::CrashSearch(const RecordingPtr& recording, faults::JournalPtr journal,
                         CrashSearchOptions options)
    : options_(std::move(options)),
      journal_(std::move(journal)),
      checker_(recording, options_.explore.faults),
      explorer_(journal_, WithPlaces(options_.explore, *recording)) {}

void CrashSearch::Visit(const SearchPass& pass,
                        const std::function<void(const faults::CrashVisitor&)>& work) {
  Judge& judge = checker_.judge();
  const Stopwatch watch;
  uint64_t states = 0;
  const auto visit = [&](const faults::CrashState& state, const faults::CrashWalk& walk) {
    Candidate added{{checker_.recording(), walk.journal(), state.point(), state.plan},
                    CheckedState::Of(state),
                    state.faults,
                    state.hash,
                    PersistsOutOfOrder(walk.disk(), state.plan)};
    added.state.thorough = pass.is_thorough(added);
    const std::optional<uint64_t> key = judge.KeyOf(added.state);
    added.is_new = !key || !options_.keys->contains(*key);
    if (added.is_new && states++ == pass.allowance.states) return false;
    if (key) options_.keys->insert(*key);
    added.floor_before = explorer_.floor_visited();
    judge.Submit(waiting_.emplace_back(std::move(added)).state, walk.disk(), state.plan);
    // In their order, so that the number of jobs changes no result.
    while (waiting_.size() >= judge.traits().window && !done_) CheckFirst(pass);
    return !done_;
  };
  const auto go_on = [&] {
    pass.monitor.StopIfInterrupted();
    return !done_ && watch.elapsed() < pass.allowance.time;
  };
  work({visit, go_on});
  while (!waiting_.empty() && !done_) CheckFirst(pass);
  CountFloor(pass.result);
}

void CrashSearch::CountFloor(RunResult& result) const {
  result.floor_judged =
      waiting_.empty() ? explorer_.floor_visited() : waiting_.front().floor_before;
  UNPLUG_ASSERT(result.floor_judged <= explorer_.floor_size());
  result.floor_left = explorer_.floor_size() - result.floor_judged;
  if (!has_failed_) result.floor_passed = result.floor_judged;
}

void CrashSearch::CheckSample(const faults::Sample& sample, const SearchPass& pass) {
  Visit(pass, [&](const faults::CrashVisitor& visitor) { explorer_.VisitSample(sample, visitor); });
}

void CrashSearch::CheckLosingAll(const std::vector<faults::Sequence>& points,
                                 const SearchPass& pass) {
  bool visited_all = false;
  Visit(pass, [&](const faults::CrashVisitor& visitor) {
    visited_all = explorer_.VisitLosingAll(points, visitor);
  });
  pass.result.floor_left = visited_all ? 0 : points.size();
}

void CrashSearch::CheckFloor(const SearchPass& pass, uint64_t passed) {
  const Stopwatch watch;
  Visit(pass, [&](const faults::CrashVisitor& visitor) {
    const auto visit = [&](const faults::CrashState& state, const faults::CrashWalk& walk) {
      return explorer_.floor_visited() < passed || visitor.visit(state, walk);
    };
    explorer_.VisitFloor({visit, visitor.go_on});
  });
  if (!mild_ || pass.result.floor_left > 0) return;
  SearchPass further = pass;
  further.allowance = pass.allowance - Allowance{watch.elapsed(), states_};
  CheckRest(further);
}

void CrashSearch::CheckRest(const SearchPass& pass) {
  bool has_ended = false;
  Visit(pass,
        [&](const faults::CrashVisitor& visitor) { has_ended = explorer_.VisitRest(visitor); });
  done_ = done_ || has_ended || mild_;
  pass.result.has_more = !done_;
}

void CrashSearch::CheckPlanned(const PlannedCrash& planned, const SearchPass& pass) {
  is_planned_ = true;
  CheckOne(planned, pass);
}

void CrashSearch::CheckOne(const PlannedCrash& planned, const SearchPass& pass) {
  if (planned.point < journal_->start().next_sequence() ||
      planned.point > std::min(options_.explore.last_point, journal_->next_sequence()))
    return;
  std::set<uint64_t> seen;
  faults::CrashWalk walk(journal_, seen);
  walk.MoveTo(planned.point);
  if (!Permits(walk.disk(), planned.plan)) return;
  Visit(pass, [&](const faults::CrashVisitor& visitor) {
    visitor.visit({walk.disk(), planned.plan}, walk);
  });
}

faults::Coverage CrashSearch::coverage() {
  faults::Coverage coverage = explorer_.coverage();
  // The last states were visited, but not judged.
  if (!waiting_.empty() && coverage.exhaustive() && coverage.points > 0)
    --coverage.points_exhausted;
  return coverage;
}

std::vector<Defect> CrashSearch::TakeDefects() {
  std::vector<Defect> taken = defects_;
  std::erase_if(taken, [](const Defect& defect) { return defect.count == 0; });
  for (Defect& defect : defects_) defect.count = 0;
  return taken;
}

void CrashSearch::CheckFirst(const SearchPass& pass) {
  // It stays in the queue until it has been dealt with, so that it never counts as judged before.
  const Candidate& candidate = waiting_.front();
  CheckResult checked = checker_.judge().Check(candidate.state);
  RunResult& result = pass.result;
  result.digest = faults::Mix(result.digest, candidate.hash + (checked.failure ? 1 : 0));
  if (checked.recovery)
    result.digest = faults::Mix(result.digest, checked.recovery->journal->next_sequence());
  if (!checked.doubt.empty()) result.doubts.insert(checked.doubt);
  Tally& tally = result.tally;
  tally.rejections += checked.rejected ? 1 : 0;
  if (candidate.is_new) {
    ++states_;
    ++tally.crash_states;
    for (const faults::Fault fault : faults::kFaults) {
      if (candidate.faults.Has(fault)) ++tally.faults[std::string(NameOf(fault))];
    }
    if (candidate.state.lied && !checked.failure)
      ++tally.lying_disk[kVerdictNames.at(static_cast<size_t>(checked.verdict))];
  }
  done_ = !pass.on_checked(candidate, checked);
  has_failed_ = has_failed_ || checked.failure;
  if (checked.failure)
    Take({candidate.crash, *checked.failure, candidate.state.thorough, checked.is_mild});
  waiting_.pop_front();
  CountFloor(result);
  if (!mild_) return;
  uint64_t further = kStatesPastMildDefect;
  if (explorer_.floor_size() > further)
    further = std::min(further, kStatesOfAGroupPastMildDefect * explorer_.floor_groups());
  done_ =
      done_ || states_ > mild_->states + further || mild_->since.elapsed() > kTimePastMildDefect;
}

Defect* CrashSearch::Find(const std::string& id) {
  const auto found =
      std::ranges::find(defects_, id, [](const Defect& defect) { return IdOf(defect.failure); });
  return found == defects_.end() ? nullptr : &*found;
}

std::optional<Defect> CrashSearch::Without(const Defect& known, Defect other) {
  if (known.crash.plan.harms.empty()) return std::nullopt;
  const Recording& recording = *checker_.recording();
  const std::string signature = recording.SignatureOf(known.crash.plan.harms[0].operation);
  const faults::DiskState& before = checker_.DiskBefore(other.crash);
  faults::CrashPlan& plan = other.crash.plan;
  const size_t harmed = plan.harms.size();
  plan = SpareIgnored(before, Spare(before, plan, [&](const faults::Entry& entry) {
                        return recording.SignatureOf(entry.sequence) == signature;
                      }));
  if (plan.harms.size() >= harmed || !Permits(before, plan)) return std::nullopt;
  const CheckResult checked = checker_.judge().Check(checker_.StateOf(other));
  if (!checked.failure) return std::nullopt;
  return Defect{std::move(other.crash), *checked.failure, other.thorough, checked.is_mild};
}

// A state may fail for several causes at once. So where it shrinks to a defect that is known or
// accepted, that cause is taken out, and what still fails is looked at in its turn.
void CrashSearch::Take(Defect defect) {
  for (std::optional<Defect> left = std::move(defect);
       left && !done_ && !(mild_ && left->is_mild);) {
    const std::string symptom = IdOf(left->failure);
    Defect* known = nullptr;
    for (const faults::Harm& harm : left->crash.plan.harms) {
      if (const auto id = shrunk_to_.find({symptom, harm.operation});
          id != shrunk_to_.end() && known == nullptr)
        known = Find(id->second);
    }
    if (known == nullptr) {
      // Each try at a hang takes long, and the time may not last until it has been shrunk.
      if (left->failure.kind == kHang && !options_.hasty)
        left->judge_output = checker_.judge().Recheck(checker_.StateOf(*left));
      Defect shrunk = is_planned_ ? *left : ShrinkCrash(checker_, *left);
      const std::string id = IdOf(shrunk.failure);
      // Only a defect that is fully shrunk can be told from the accepted ones.
      if (shrunk.cut_short && !options_.accepted.empty()) throw OutOfTime();
      if (!shrunk.crash.plan.harms.empty())
        shrunk_to_[{symptom, shrunk.crash.plan.harms[0].operation}] = id;
      if (Find(id) == nullptr) Add(std::move(shrunk));
      known = Find(id);
    }
    UNPLUG_ASSERT(known != nullptr);
    ++known->count;
    if (!done_) left = Without(*known, *left);
  }
}

void CrashSearch::Add(Defect defect) {
  if (!options_.hasty && defect.failure.kind != kHang)
    defect.judge_output = checker_.judge().Recheck(checker_.StateOf(defect));
  if (!IsAccepted(defect) && !options_.keep_going) {
    std::erase_if(defects_, [&](const Defect& earlier) { return !IsAccepted(earlier); });
    done_ = options_.hasty || !defect.is_mild;
    mild_ = {states_, {}};
  }
  defect.count = 0;
  defects_.push_back(std::move(defect));
}

}  // namespace unplug::fuzz
