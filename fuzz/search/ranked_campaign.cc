#include "fuzz/search/ranked_campaign.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/case/text.h"
#include "fuzz/search/evidence.h"
#include "fuzz/search/injections.h"
#include "fuzz/search/ranked_step.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/schedules.h"

namespace unplug::fuzz {
namespace {

// The errors of the floor get one of so many parts of the budget, for their further states.
constexpr uint64_t kPartsOfBudget = 2;
// The first recording's further states come in turns of at least this much.
constexpr Allowance kLeastTurn{Seconds(0.25), 50};
// Where the budget is a number of states, a recording counts as so many.
constexpr uint64_t kStatesPerRecording = 10;
// A further schedule or a later life gets the first number of new states. The more of them there
// have been, the nearer it comes to the second.
constexpr uint64_t kLeastStatesOfSample = 24;
constexpr uint64_t kMostStatesOfSample = 200;
constexpr Seconds kProgressInterval{0.1};

constexpr const char* kJudgeCannotFail =
    "the judge cannot fail: it passed every crash state, and also older files, an empty directory, "
    "and emptied, garbled and stripped files; make it look at the data";

// Returns a digest of all that decides a recording's floor and its errors. The bytes that it writes
// are left out, since they often hold a time or a random number.
uint64_t ShapeOf(const Recording& recording) {
  uint64_t shape = recording.variants.size();
  for (const faults::EntryPtr& entry : recording.journal->entries()) {
    const std::string words = recording.SignatureOf(entry->sequence) +
                              (entry->kind == faults::Entry::Kind::kPromise ? entry->text : "");
    for (const uint64_t part :
         {faults::Hash(words), static_cast<uint64_t>(entry->inode), entry->offset, entry->length,
          static_cast<uint64_t>(recording.OriginOf(entry->sequence).stack)})
      shape = faults::Mix(shape, part);
  }
  for (const faults::FallibleCall& call : recording.fallible_calls)
    shape = faults::Mix(shape, static_cast<uint64_t>(call.kind));
  return shape | 1;
}

class RankedCampaign {
 public:
  RankedCampaign(const Target& target, const CampaignOptions& options)
      : target_(target),
        options_(options),
        budget_(options.budget()),
        summary_(options.resumed.value_or(EmptySummary(target, "run", options.seed))),
        seconds_before_(summary_.seconds) {
    ranked().shards = options.shard.count;
    ranked().profile = options.limits.profile->name;
    ranked().faults.clear();
    for (const faults::Fault fault : faults::kFaults) {
      if (options.limits.faults.Has(fault)) ranked().faults.emplace_back(NameOf(fault));
    }
  }

  Summary Run() {
    // With nothing left to spend, what kept the earlier start from a verdict still does.
    if (IsOver() || (!summary_.error.empty() && ranked().shape != 0 && LeftOfLimits().is_used_up()))
      return std::move(summary_);
    summary_.error.clear();
    SearchUntilReliable();
    summary_.seconds = seconds_before_ + watch_.elapsed().count();
    if (!is_interrupted_ && summary_.error.empty()) Conclude();
    return std::move(summary_);
  }

 private:
  struct FurtherRun {
    RankedStep::Kind kind{};
    Knobs knobs;
    Life life;
  };
  // One of the uses of the budget beyond the floor.
  struct Part {
    std::function<bool()> has_more;
    std::function<void(const Part&, size_t parts)> take_turn;  // `parts` have more
    Allowance spent{Seconds(), 0};
  };

  RankedProgress& ranked() { return summary_.ranked.value(); }
  bool IsOver() const {
    return !options_.keep_going && summary_.HasFindingBeside(options_.accepted);
  }
  bool MayGoOn() const { return !IsOver() && !is_cut_short_ && summary_.error.empty(); }
  Allowance Spent() { return {Seconds(ranked().seconds_searched), summary_.tally.crash_states}; }
  Allowance LeftOfLimits() { return budget_.limits() - Spent(); }
  Allowance LeftBeyondFloor(uint64_t parts = 1) { return budget_.beyond_floor() / parts - Spent(); }

  void SearchUntilReliable() {
    for (const Summary before = summary_;;) {
      try {
        return Search();
      } catch (const UnreliableJudge& trouble) {
        // Nothing that it has said can be trusted.
        const std::set<std::string> warnings = summary_.warnings;
        summary_ = before;
        summary_.warnings = warnings;
        if (!trouble.is_cured) return summary_.AddError(trouble.what());
        summary_.warnings.insert(trouble.what());
      }
    }
  }

  void Search() {
    context_.keys->clear();
    Step({.kind = RankedStep::Kind::kFloor, .to_floor = LeftOfLimits(), .shard = options_.shard});
    while (MayGoOn() && ranked().crashes_left == 0 && ranked().runs_left > 0 &&
           !LeftOfLimits().is_used_up())
      StepFurther(LeftOfLimits(), LeftBeyondFloor(kPartsOfBudget));
    if (MayGoOn() && ranked().has_reached_floor()) SearchBeyondFloor();
  }

  // The part that has spent least has the next turn.
  void SearchBeyondFloor() {
    // A limit of states gives the same search on any machine, so the clock must have no say then.
    const bool counts_states = budget_.states.has_value();
    bool has_more_states = !ranked().coverage->exhaustive();
    const auto check_more_states = [&](const Part& part, size_t parts) {
      Allowance turn;
      if (parts > 1 && counts_states)
        turn.states = std::max(kLeastTurn.states, part.spent.states / 2);
      if (parts > 1 && !counts_states) turn.time = std::max(kLeastTurn.time, part.spent.time / 2);
      has_more_states =
          Step({.kind = RankedStep::Kind::kRest, .beyond_floor = turn.AtMost(LeftBeyondFloor())});
    };
    std::array parts = {
        Part{[&] { return has_more_states; }, check_more_states},
        Part{[&] { return ranked().further_runs_done < further_.size(); },
             [&](const Part&, size_t count) {
               StepFurther(LeftBeyondFloor(), LeftBeyondFloor(count));
             }},
        Part{[&] { return schedules_->HasMore(); }, [&](const Part&, size_t) { StepSchedule(); }},
        Part{[&] { return !later_->empty(); },
             [&](const Part&, size_t) { StepLater(SampleAllowance()); }}};

    while (MayGoOn() && !LeftBeyondFloor().is_used_up()) {
      const auto has_more = [](const Part& part) { return part.has_more(); };
      Part& part = *std::ranges::min_element(parts, {}, [&](const Part& one) {
        return std::pair(!has_more(one), counts_states ? static_cast<double>(one.spent.states)
                                                       : one.spent.time.count());
      });
      if (!has_more(part)) return;
      const Allowance before = Spent();
      part.take_turn(part, std::ranges::count_if(parts, has_more));
      part.spent.time += Spent().time - before.time;
      part.spent.states += Spent().states - before.states + kStatesPerRecording;
    }
  }

  Allowance SampleAllowance() {
    return LeftBeyondFloor().AtMost(
        {.states = std::min(kLeastStatesOfSample + ++samples_, kMostStatesOfSample)});
  }

  void StepSchedule() {
    const Allowance allowance = SampleAllowance();
    Step({.kind = RankedStep::Kind::kSchedule,
          .to_floor = allowance,
          .beyond_floor = allowance.AtMost({.states = kLeastStatesOfSample})},
         {{}, {}, {.schedule = schedules_->Next()}});
  }

  void StepLater(const Allowance& allowance) {
    Step({.kind = RankedStep::Kind::kLater,
          .to_floor = allowance,
          .beyond_floor = allowance.AtMost(LeftBeyondFloor()),
          .later = later_->Take()});
  }

  // Takes in the recording of a step. Returns how many crashes of its floor need no check.
  uint64_t OnRecorded(const RankedStep& step, const RecordingPtr& recording) {
    using Kind = RankedStep::Kind;
    const uint64_t passed = step.kind == Kind::kFloor ? Plan(*recording) : 0;
    Counts& recordings = summary_.tally.recordings;
    if (step.kind == Kind::kLater)
      ++recordings[step.later.only_recovers ? kRecoveries : kLaterLives];
    if (step.kind == Kind::kSchedule) {
      ++recordings[kSchedules];
      schedules_->Note(*recording);
    }
    later_->Offer(step.later, recording);
    return passed;
  }

  // Lists this shard's further runs. Returns how many crashes of the floor need no check.
  uint64_t Plan(const Recording& recording) {
    RankedProgress& progress = ranked();
    const uint64_t shape = ShapeOf(recording);
    if (progress.shape != 0 && progress.shape != shape) {
      summary_.warnings.insert(
          "the command has made other calls or promises than before the resume, so the search "
          "started again");
      progress = {progress.faults,          progress.profile, "", progress.shards, 1,
                  progress.seconds_searched};
      summary_.tally.branches.clear();
    }
    progress.shape = shape;
    progress.recorded = DescribeJournal(*recording.journal);
    progress.unsynced_at_exit = recording.unsynced_at_exit;
    progress.refused = recording.refused;
    if (recording.aimed_from > 0) progress.aim = recording.NameLastPromise(recording.aimed_from);
    PlanSamples(recording);
    std::vector<FurtherRun> all;
    all.reserve(recording.variants.size());
    for (const Knobs& knobs : recording.variants)
      all.push_back({RankedStep::Kind::kVariant, knobs});
    const RankedInjections injections = RankInjections(
        recording.fallible_calls, options_.limits.faults, *options_.limits.profile, options_.seed);
    const size_t end_of_errors = all.size() + injections.in_floor;
    for (const faults::Injection& injection : injections.all)
      all.push_back({RankedStep::Kind::kError, {}, {.injections = {injection}}});
    all.insert(all.begin() + static_cast<ptrdiff_t>(end_of_errors), later_->floor_size(),
               {RankedStep::Kind::kLater});
    in_floor_ = options_.shard.ShareOf(end_of_errors + later_->floor_size());
    further_.clear();
    for (uint64_t own = 0; own < options_.shard.ShareOf(all.size()); ++own)
      further_.push_back(all[options_.shard.IndexOf(own)]);
    progress.further_runs = further_.size();
    progress.possible_errors =
        std::ranges::count(further_, RankedStep::Kind::kError, &FurtherRun::kind);
    progress.runs_left = in_floor_ - std::min(in_floor_, progress.further_runs_done);
    time_of_run_ = step_watch_.elapsed();
    return progress.floor_passed;
  }

  // Each shard, and each resume, draws other ones.
  void PlanSamples(const Recording& recording) {
    const TargetInfo& info = target_.info();
    const uint64_t seed =
        faults::Mix(faults::Mix(options_.seed, options_.shard.number), summary_.runs);
    Counts& recordings = summary_.tally.recordings;
    const uint64_t share = options_.shard.ShareOf(info.most_schedules);
    schedules_.emplace(recording, share - std::min(share, CountOf(recordings, kSchedules)),
                       !budget_.time, seed);
    later_.emplace(info, options_.limits.faults, seed, options_.shard);
    if (schedules_->HasMore()) recordings.try_emplace(kSchedules);
    if (info.most_lives > 1) recordings.try_emplace(kLaterLives);
    if (info.has_recovery) recordings.try_emplace(kRecoveries);
  }

  // Performs the next of the further runs. An error gets an equal share of what is `left` beyond
  // its floor.
  void StepFurther(const Allowance& to_floor, const Allowance& left) {
    const FurtherRun& further = further_.at(ranked().further_runs_done);
    if (further.kind != RankedStep::Kind::kLater) {
      Step({.kind = further.kind,
            .to_floor = to_floor,
            .beyond_floor = left / (further_.size() - ranked().further_runs_done)},
           further);
    } else if (later_->empty()) {
      NoteFurtherRunDone(0);
    } else {
      StepLater(to_floor.AtMost({.states = kLeastStatesOfSample}));
    }
    time_of_run_ = step_watch_.elapsed();
  }

  // Returns whether the step's search has more states.
  bool Step(RankedStep step, const FurtherRun& further = {{}, {}, {}}) {
    const RankedStep::Kind kind = step.kind;
    step.time_limit = LeftOfLimits().time;
    step.keep_going = options_.keep_going;
    for (const Group& group : summary_.findings) step.known.insert(group.id);
    RunOptions run_options{options_.observer, options_.advice, options_.accepted};
    step.on_recorded = [&](const RecordingPtr& recording) { return OnRecorded(step, recording); };
    run_options.observer.has_left = [this] {
      return is_interrupted_ =
                 is_interrupted_ || (options_.observer.has_left && options_.observer.has_left());
    };
    run_options.observer.on_progress = [&](const RunResult& so_far) { ShowProgress(kind, so_far); };
    fuzz::Run run{options_.seed, options_.limits.faults, options_.limits.profile, "",
                  further.knobs, {further.life}};
    run.lives[0].seed = faults::Mix(options_.seed, summary_.runs);
    step_watch_ = {};
    RunResult result = PerformStep(target_, run, context_, run_options, step);
    // Only the start of its floor is owed.
    if (kind == RankedStep::Kind::kLater && result.tally.crash_states >= kLeastStatesOfSample)
      result.floor_left = 0;
    is_cut_short_ = result.is_cut_short;
    if (is_cut_short_) cut_short_by_ = std::exchange(result.error, "");
    NoteFloor(kind, result, ranked());
    ranked().seconds_searched += step_watch_.elapsed().count() - result.seconds_aside;
    ranked().doubts.merge(result.doubts);
    if (!result.layout.empty()) ranked().layout = result.layout;
    NoteStepDone(kind, result);
    summary_.seconds = seconds_before_ + watch_.elapsed().count();
    summary_.Add(summary_.runs, options_.seed, result);
    // That step has made no recording of its own.
    if (kind == RankedStep::Kind::kRest) --summary_.runs;
    is_interrupted_ = !options_.progress(summary_) || is_interrupted_;
    is_cut_short_ = is_cut_short_ || is_interrupted_;
    return result.has_more;
  }

  // Brings the floor's figures up to date with a step, which may be under way.
  void NoteFloor(RankedStep::Kind kind, const RunResult& result, RankedProgress& progress) const {
    if (kind == RankedStep::Kind::kFloor) {
      progress.floor_passed = std::max(progress.floor_passed, result.floor_passed);
      progress.crashes_judged = progress.further_crashes + result.floor_judged;
      progress.crashes_left = result.floor_left;
    } else if (kind != RankedStep::Kind::kRest && progress.runs_left > 0) {
      progress.crashes_judged += result.floor_judged;
      progress.crashes_left = result.floor_left;
    }
    const double seconds =
        progress.seconds_searched + step_watch_.elapsed().count() - result.seconds_aside;
    progress.seconds_left =
        seconds / static_cast<double>(std::max<uint64_t>(progress.crashes_judged, 1)) *
            static_cast<double>(progress.crashes_left) +
        (time_of_run_ * progress.runs_left).count();
  }

  void NoteStepDone(RankedStep::Kind kind, RunResult& result) {
    RankedProgress& progress = ranked();
    if (kind == RankedStep::Kind::kFloor || kind == RankedStep::Kind::kRest) {
      // A resumed search goes through the same order, and may not get as far.
      const auto reach = [](const faults::Coverage& one) {
        return std::pair(one.points_exhausted, one.likely_plans_tried);
      };
      if (result.coverage &&
          (!progress.coverage || reach(*result.coverage) >= reach(*progress.coverage)))
        progress.coverage = result.coverage;
      return;
    }
    const bool in_floor = progress.runs_left > 0;
    if (kind == RankedStep::Kind::kSchedule || (kind == RankedStep::Kind::kLater && !in_floor))
      return;
    if (is_cut_short_ || !result.error.empty() || (in_floor && result.floor_left > 0)) {
      // A resume performs it again.
      if (result.findings.empty()) result.tally.branches.clear();
      return;
    }
    if (result.coverage) progress.further_coverage.Add(*result.coverage);
    NoteFurtherRunDone(result.floor_judged);
  }

  void NoteFurtherRunDone(uint64_t crashes_judged) {
    RankedProgress& progress = ranked();
    ++progress.further_runs_done;
    if (progress.runs_left == 0) return;
    --progress.runs_left;
    progress.further_crashes += crashes_judged;
  }

  void ShowProgress(RankedStep::Kind kind, const RunResult& so_far) {
    if (since_progress_.elapsed() < kProgressInterval) return;
    since_progress_ = {};
    const Tally tally = summary_.tally;
    const RankedProgress progress = ranked();
    summary_.seconds = seconds_before_ + watch_.elapsed().count();
    summary_.warnings.insert(so_far.warnings.begin(), so_far.warnings.end());
    summary_.tally.Add(so_far.tally);
    summary_.tally.branches = tally.branches;
    summary_.TakeSample();
    NoteFloor(kind, so_far, ranked());
    ranked().seconds_searched += step_watch_.elapsed().count() - so_far.seconds_aside;
    ranked().doubts.insert(so_far.doubts.begin(), so_far.doubts.end());
    is_interrupted_ = !options_.progress(summary_) || is_interrupted_;
    summary_.tally = tally;
    ranked() = progress;
  }

  // Says how much more the floor needs than the user's limit allowed.
  std::string DescribeShortfall() {
    std::vector<std::string> needs;
    if (ranked().crashes_left > 0)
      needs.push_back("up to " + Counted(ranked().crashes_left, "more crash state"));
    if (ranked().runs_left > 0)
      needs.push_back(Counted(ranked().runs_left, "more run") + " of the command");
    return fmt::format(
        "{} ended the search short of its floor, which needs {}, or about {} more; raise that "
        "limit, "
        "or leave it out",
        LeftOfLimits().states == 0 ? "--max-states" : "--time", fmt::join(needs, " and "),
        Duration(ranked().seconds_left));
  }

  void Conclude() {
    const faults::FaultSet asked = options_.limits.faults;
    if (!asked.Has(faults::Fault::kLose) &&
        std::ranges::all_of(summary_.tally.faults,
                            [](const auto& fault) { return fault.second == 0; }))
      summary_.warnings.insert(
          "none of these --faults changed any state; add lose to see what a power loss does");
    // A finding is a verdict, whatever else has gone wrong.
    if (summary_.HasFindingBeside(options_.accepted)) return;
    if (!ranked().has_reached_floor()) summary_.AddError(DescribeShortfall());
    for (const std::string& doubt : ranked().doubts) summary_.AddError(doubt);
    summary_.AddError(cut_short_by_);
    if (ranked().has_reached_floor() && summary_.tally.rejections == 0)
      summary_.AddError(kJudgeCannotFail);
  }

  const Target& target_;
  const CampaignOptions& options_;
  const Budget budget_;
  Summary summary_;
  const double seconds_before_;
  const Stopwatch watch_;
  Stopwatch step_watch_;
  Stopwatch since_progress_;
  Seconds time_of_run_{};
  RankedContext context_;
  // These two are there once the first recording is.
  std::optional<Schedules> schedules_;
  std::optional<LaterRuns> later_;
  uint64_t samples_ = 0;             // of those, beyond the floor
  std::vector<FurtherRun> further_;  // of this shard
  uint64_t in_floor_ = 0;            // the first so many of those
  bool is_interrupted_ = false;
  bool is_cut_short_ = false;  // the latest step, by an interrupt or by --time
  std::string cut_short_by_;   // if that casts doubt on the judge
};

}  // namespace

Summary RunRankedCampaign(const Target& target, const CampaignOptions& options) {
  return RankedCampaign(target, options).Run();
}

}  // namespace unplug::fuzz
