#include "fuzz/targets/program/search.h"

#include <algorithm>

#include "faults/plan_chooser.h"

namespace unplug::fuzz {
namespace {

// How far a search looks on for worse, once it has found that a crash can lose or split a change.
constexpr uint64_t kStatesPastMildDefect = 400;
constexpr Seconds kTimePastMildDefect{5};

bool IsMild(const Defect& defect) {
  return defect.failure.kind == kLost || defect.failure.kind == kPartial;
}

std::string SymptomOf(const Defect& unshrunk) { return IdOf(unshrunk.failure); }

}  // namespace

Search::Search(Court& court, SearchOptions options, const Monitor& monitor)
    : court_(court), options_(std::move(options)), monitor_(monitor) {}

void Search::Visit(const Allowance& allowance,
                   const std::function<void(const faults::SurveyVisitor&)>& work) {
  const Stopwatch watch;
  uint64_t states = 0;
  const auto visit = [&](const faults::CrashState& state, const faults::DiskState&,
                         faults::Sequence dropped_from) {
    Waiting added{{state.point(), state.plan, dropped_from}, SceneOf(state), state.faults};
    const uint64_t key = court_.judge().KeyOf(added.scene);
    added.is_new = !keys_.contains(key);
    if (added.is_new && states++ == allowance.states) return false;
    keys_.insert(key);
    added.floor_before = survey_ ? survey_->floor_visited() : 0;
    court_.judge().Submit(waiting_.emplace_back(std::move(added)).scene);
    // In their order, so that the number of jobs changes no result.
    while (waiting_.size() >= 2 * court_.clerk().jobs() && !done_) SettleFirst();
    return !done_;
  };
  const auto go_on = [&] {
    monitor_.StopIfInterrupted();
    return !done_ && watch.elapsed() < allowance.time;
  };
  work({visit, go_on});
  while (!waiting_.empty() && !done_) SettleFirst();
  CountFloor();
}

void Search::CountFloor() {
  if (survey_)
    floor_judged_ = waiting_.empty() ? survey_->floor_visited() : waiting_.front().floor_before;
}

void Search::ReachFloor(const Allowance& allowance) {
  const Stopwatch watch;
  const uint64_t states_before = keys_.size();
  const faults::Recording& recording = court_.recording();
  const auto place_of = [&](faults::Sequence entry) {
    // An interpreter makes all its calls from a few stacks, so the kind of file counts too.
    return faults::Mix(faults::Hash(court_.SignatureOf(entry)),
                       static_cast<uint64_t>(recording.origins[entry].stack));
  };
  // Up to an injected error, the run is like the one that had none.
  survey_.emplace(
      recording.journal,
      faults::SurveyOptions{court_.scenario().faults, options_.budget.seed,
                            recording.strike ? recording.strike->next_entry : 0, place_of});
  Visit(allowance, [&](const faults::SurveyVisitor& visitor) { survey_->VisitFloor(visitor); });
  if (mild_ && floor_left() == 0)
    Sample({allowance.time - watch.elapsed(), allowance.states - (keys_.size() - states_before)});
}

void Search::Sample(const Allowance& allowance) {
  Visit(allowance, [&](const faults::SurveyVisitor& visitor) { survey_->VisitRest(visitor); });
  done_ = true;
}

bool Search::LoseAllAt(const std::vector<faults::Sequence>& points, const Allowance& allowance) {
  bool visited_all = false;
  Visit(allowance, [&](const faults::SurveyVisitor& visitor) {
    faults::DiskState disk = court_.recording().journal.start();
    visited_all = std::ranges::all_of(points, [&](faults::Sequence point) {
      court_.recording().journal.Advance(disk, point);
      return visitor.go_on() &&
             visitor.visit({disk, LoseAll(disk, court_.scenario().faults)}, disk, faults::kNever);
    });
  });
  return visited_all;
}

std::optional<faults::Coverage> Search::coverage() const {
  if (!survey_) return std::nullopt;
  faults::Coverage coverage = survey_->coverage();
  // The last states were visited, but not judged.
  if (!waiting_.empty() && coverage.exhaustive()) --coverage.points_exhausted;
  return coverage;
}

SearchResult Search::TakeResult() {
  SearchResult taken = std::exchange(result_, {result_.defects});
  for (Defect& defect : result_.defects) defect.count = 0;
  return taken;
}

void Search::SettleFirst() {
  // It stays in the queue until it has been dealt with, so that it never counts as judged before.
  const Waiting& state = waiting_.front();
  const Ruling ruling = court_.judge().Rule(state.scene);
  Tally& tally = result_.tally;
  result_.digest = faults::Mix(result_.digest, state.scene.image.Hash() + (ruling.failure ? 1 : 0));
  result_.has_rejected = result_.has_rejected || ruling.rejected;
  result_.has_doubt = result_.has_doubt || ruling.in_doubt;
  if (state.is_new) {
    ++tally.crash_states;
    for (const faults::Fault fault : faults::kFaults)
      tally.faults[std::string(NameOf(fault))] += state.faults.Has(fault) ? 1 : 0;
    if (state.scene.lied && !ruling.failure)
      ++tally.lying_disk[kVerdictNames.at(static_cast<size_t>(ruling.verdict))];
  }
  if (ruling.failure) Take({state.incident, *ruling.failure});
  waiting_.pop_front();
  CountFloor();
  if (mild_)
    done_ = done_ || tally.crash_states > mild_->states + kStatesPastMildDefect ||
            mild_->since.elapsed() > kTimePastMildDefect;
  options_.progress();
}

Defect* Search::Find(const std::string& id) {
  const auto found = std::ranges::find(result_.defects, id,
                                       [](const Defect& defect) { return IdOf(defect.failure); });
  return found == result_.defects.end() ? nullptr : &*found;
}

bool Search::IsAccepted(const Defect& defect) const {
  return options_.budget.accepted.contains(IdOf(defect.failure));
}

std::optional<Defect> Search::Without(const Defect& known, Incident incident) {
  if (known.incident.plan.deviations.empty()) return std::nullopt;
  const std::string signature = court_.SignatureOf(known.incident.plan.deviations[0].operation);
  const size_t harmed = incident.plan.deviations.size();
  std::erase_if(incident.plan.deviations, [&](const faults::Deviation& deviation) {
    return court_.SignatureOf(deviation.operation) == signature;
  });
  const faults::DiskState& before = court_.DiskBefore(incident);
  AddForcedLosses(before, incident.plan);
  incident.plan = Court::SpareIgnored(before, incident.plan);
  std::optional<faults::Failure> failure =
      incident.plan.deviations.size() < harmed ? court_.Try(incident) : std::nullopt;
  if (!failure) return std::nullopt;
  return Defect{std::move(incident), std::move(*failure)};
}

// A state may fail for several causes at once. So where it shrinks to a defect that is known or
// accepted, that cause is taken out, and what still fails is looked at in its turn.
void Search::Take(Defect defect) {
  for (std::optional<Defect> left = std::move(defect);
       left && !done_ && !(mild_ && IsMild(*left));) {
    const std::string symptom = SymptomOf(*left);
    Defect* known = nullptr;
    for (const faults::Deviation& deviation : left->incident.plan.deviations) {
      if (const auto id = shrunk_to_.find({symptom, deviation.operation});
          id != shrunk_to_.end() && known == nullptr)
        known = Find(id->second);
    }
    if (known == nullptr) {
      // Each try at a hang takes long, and the time may not last until it has been shrunk.
      if (left->failure.kind == kHang && !options_.hasty)
        left->judge_output = court_.judge().Recheck(court_.SceneOf(left->incident));
      Defect shrunk = Shrink(court_, *left);
      const std::string id = IdOf(shrunk.failure);
      // Only a defect that is fully shrunk can be told from the accepted ones.
      if (shrunk.cut_short && !options_.budget.accepted.empty()) throw OutOfTime();
      if (!shrunk.incident.plan.deviations.empty())
        shrunk_to_[{symptom, shrunk.incident.plan.deviations[0].operation}] = id;
      if (Find(id) == nullptr) Add(std::move(shrunk));
      known = Find(id);
    }
    if (known == nullptr) return;
    ++known->count;
    if (!done_) left = Without(*known, left->incident);
  }
}

void Search::Add(Defect defect) {
  if (!options_.hasty && defect.failure.kind != kHang)
    defect.judge_output = court_.judge().Recheck(court_.SceneOf(defect.incident));
  if (!IsAccepted(defect) && !options_.budget.keep_going) {
    std::erase_if(result_.defects, [&](const Defect& earlier) { return !IsAccepted(earlier); });
    done_ = options_.hasty || !IsMild(defect);
    mild_ = {result_.tally.crash_states, {}};
  }
  defect.count = 0;
  result_.defects.push_back(std::move(defect));
}

}  // namespace unplug::fuzz
