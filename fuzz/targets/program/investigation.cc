#include "fuzz/targets/program/investigation.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/core/campaign.h"
#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/brancher.h"
#include "fuzz/targets/program/branches.h"
#include "fuzz/targets/program/confirmation.h"
#include "fuzz/targets/program/evidence.h"
#include "fuzz/targets/program/held_syncs.h"
#include "fuzz/targets/program/judge_probes.h"
#include "fuzz/targets/program/obstacles.h"
#include "fuzz/targets/program/outside_reads.h"
#include "fuzz/targets/program/saved_finding.h"
#include "fuzz/targets/program/search.h"
#include "fuzz/targets/program/suggestion.h"

namespace unplug::fuzz {
namespace {

// With errors to inject, the run that has none gets one of these parts.
constexpr int kPartsOfBudget = 2;
constexpr Allowance kLeastForBranch{Seconds(1), 40};
// After so many runs that a hold has made fail, all holds of its place are given up with it.
constexpr int kMaxFailuresOfSingleHolds = 8;

class Investigator {
 public:
  Investigator(const Investigation& plan, Workshop& workshop, Summary& summary)
      : plan_(plan),
        workshop_(workshop),
        summary_(summary),
        facts_(summary.program_facts.value()),
        brancher_(plan.scenario, plan.branching, workshop, plan.monitor, timed_.interrupted),
        recording_(brancher_.RecordFirst()),
        clerk_(workshop.scratch.path(), workshop.workplace, plan.budget.jobs, plan.monitor),
        court_(recording_, plan.scenario, clerk_),
        outside_reads_(UnsyncedFilesOutside(court_)) {}

  void Run() {
    facts_.recorded = DescribeRecording(recording_);
    facts_.unsynced_at_exit = UnsyncedAtExit(court_);
    WarnOfRecording(court_, plan_.monitor);
    searching_.emplace();
    outside_reads_.Start();
    SearchUntilConsistent();
    clerk_.Drain();
    outside_reads_.Stop();
    // A finding is a verdict, whatever else has gone wrong.
    if (!has_finding_) AddObstacles();
    // Without lose, that says little for the program.
    if (!plan_.scenario.faults.Has(faults::Fault::kLose) &&
        std::ranges::all_of(summary_.tally.faults,
                            [](const auto& fault) { return fault.second == 0; }))
      plan_.monitor.warn(
          "none of these --faults changed any state; add lose to see what a power loss does");
  }

 private:
  bool IsOver() const { return has_finding_ && !plan_.budget.keep_going; }
  Allowance Spent() const {
    return {searching_->elapsed() - looking_further_, summary_.tally.crash_states};
  }
  Allowance LeftOfLimits() const { return plan_.budget.LeftOfLimits(Spent()); }
  FloorProgress& floor() { return facts_.floor.value(); }

  void AddObstacles() {
    if (!floor().reached()) summary_.AddObstacle(DescribeShortfall(floor(), plan_.budget, Spent()));
    for (const std::string& obstacle : ObstaclesOf(court_)) summary_.AddObstacle(obstacle);
    if (!outside_reads_.read().empty())
      summary_.AddObstacle(DescribeReadOutside(outside_reads_.read()));
    for (const std::string& obstacle : obstacles_) summary_.AddObstacle(obstacle);
    if (floor().reached() && !judge_can_fail_) summary_.AddObstacle(kJudgeCannotFail);
  }

  void SearchUntilConsistent() {
    const Summary before = summary_;
    for (std::string trouble;;) {
      try {
        SearchAll();
        if (!trouble.empty())
          plan_.monitor.warn("the judge was unreliable until it ran alone and on plain copies: " +
                             trouble);
        return;
      } catch (const Inconsistency& error) {
        trouble = fmt::format("for one state, it {}", error.what());
        // Nothing that it has said can be trusted.
        summary_.findings.clear();
        summary_.tally = before.tally;
        summary_.digest = before.digest;
        facts_ = *before.program_facts;
        has_finding_ = false;
        obstacles_.clear();
        if (clerk_.BecomeCarefulAfter(error)) continue;
        throw std::runtime_error(fmt::format(
            "the judge is not deterministic: {}; make it depend on the files alone, such as by "
            "sorting its output and leaving out times. If judges disturb each other, give --jobs 1",
            trouble));
      }
    }
  }

  // The floor comes first: that of the recording, its held syncs, and each error at each place.
  void SearchAll() {
    const Injections injections = ChooseInjections(court_, plan_.budget.seed);
    std::vector<PlannedHold> holds;
    if (plan_.scenario.faults.Has(faults::Fault::kLose))
      holds = PlanHolds(court_, plan_.budget.seed);
    facts_.floor = {.runs_left = injections.in_floor + (holds.empty() ? 0 : 1)};
    if (!injections.all.empty()) facts_.branches = {.possible = injections.all.size()};
    clerk_.LimitTime(LeftOfLimits().time);
    Search search = SearchOf(court_);
    try {
      court_.judge().TryWithNoCrash();
      judge_can_fail_ = RejectsAnyProbe(court_, timed_);
    } catch (const OutOfTime&) {
      throw std::runtime_error(
          "--time ran out while the judge was being tried with no crash; raise that limit, or "
          "leave it out");
    }
    Step(court_, search, [&] { search.ReachFloor(LeftOfLimits()); });
    const std::span<const faults::Injection> all = injections.all;
    try {
      if (!holds.empty() && MayGoOnToFloor()) HoldSyncs(std::move(holds));
      if (!all.empty() && MayGoOnToFloor())
        Branch(all.first(injections.in_floor), /*in_floor=*/true);
      if (floor().reached() && !IsOver()) {
        Allowance allowance = plan_.budget.LeftToSample(Spent());
        if (all.size() > injections.in_floor)
          allowance = {allowance.time / kPartsOfBudget, allowance.states / kPartsOfBudget};
        Step(court_, search, [&] { search.Sample(allowance); });
        Branch(all.subspan(injections.in_floor), /*in_floor=*/false);
      }
    } catch (const OutOfTime&) {
      // A run was cut off. If it was one of the floor's, it is still counted as left.
      EstimateTimeLeft();
    }
    AddCoverage(search);
  }

  bool MayGoOnToFloor() {
    return !IsOver() && floor().crashes_left == 0 && !LeftOfLimits().is_used_up();
  }

  Search SearchOf(Court& court) {
    return {court, {plan_.budget, false, [this] { ShowProgress(); }}, plan_.monitor};
  }

  void AddCoverage(const Search& search) {
    const std::optional<faults::Coverage> coverage = search.coverage();
    if (coverage && facts_.coverage) facts_.coverage->Add(*coverage);
    if (!facts_.coverage) facts_.coverage = coverage;
  }

  // No judge may run meanwhile, since it could have the real directory, or read files outside it.
  faults::Recording RecordAgain(const std::function<faults::Recording()>& record) {
    clerk_.Drain();
    outside_reads_.Stop();
    ++summary_.runs;
    faults::Recording recording = record();
    outside_reads_.Start();
    if (recording.ran_out_of_space) obstacles_.insert(kOutOfSpace);
    return recording;
  }

  // Returns whether the run with these holds has ended well, and has been judged.
  bool RunWithHolds(SyncHolder& holder) {
    std::optional<faults::Recording> recording;
    try {
      recording = RecordAgain([&] {
        return brancher_.RecordAgain(
            {.meanwhile = [&](faults::Recorder& recorder) { holder.Tend(recorder); },
             .stacks = recording_.stacks});
      });
    } catch (const std::runtime_error& error) {
      outside_reads_.Start();
      if (!holder.performed().empty()) return false;
      obstacles_.insert(MustRunAgain("to hold its syncs back", error.what()));
      return true;
    }
    Court court(*recording, plan_.scenario, clerk_);
    History& history = court.history();
    if (!brancher_.can_rewind_input() && history.last() < court_.history().last())
      obstacles_.insert(MustRunAgain("to hold its syncs back", "it made fewer promises"));
    // The command may have met a time-out and gone on, and so have printed what is no promise.
    const faults::Sequence end = history.MomentOf(history.last() + 1);
    if (!holder.performed().empty() && court.judge().Rule({history.At(end), end, end}).rejected)
      return false;
    Search search = SearchOf(court);
    bool judged_all = false;
    Step(court, search, [&] {
      judged_all = search.LoseAllAt(PointsAfterHeldPromises(*recording), LeftOfLimits());
    });
    if (!judged_all && !IsOver()) throw OutOfTime();
    facts_.held_syncs += holder.performed().size();
    return true;
  }

  void HoldSyncs(std::vector<PlannedHold> holds) {
    for (int failures = 0; !holds.empty(); ++failures) {
      SyncHolder holder(holds);
      if (RunWithHolds(holder)) break;
      // A command that fails only under a hold, as by a time-out, is no finding and no obstacle.
      const PlannedHold culprit = holder.performed().back();
      std::erase_if(holds, [&](const PlannedHold& hold) {
        return hold.stack == culprit.stack &&
               (hold.occurrence == culprit.occurrence || failures >= kMaxFailuresOfSingleHolds);
      });
    }
    --floor().runs_left;
  }

  static std::string MustRunAgain(std::string_view purpose, std::string_view trouble) {
    return fmt::format(
        "{}, the command must run more than once, with any input from a file; the second time, {}",
        purpose, trouble);
  }

  bool IsRepeatable() try {
    const faults::Recording recording = RecordAgain([&] { return brancher_.RecordTrunk(); });
    Court again(recording, plan_.scenario, clerk_);
    again.history().Borrow(&court_.history());
    if (Repeats(court_, again)) return true;
    plan_.monitor.warn(
        "two runs of the command differ, so after an injected error it is held only to its own "
        "files; use --check to see whether it swallows errors");
    return false;
  } catch (const faults::CriuError&) {
    throw;
  } catch (const Inconsistency&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(MustRunAgain("to inject errors", error.what()));
  }

  void Branch(std::span<const faults::Injection> injections, bool in_floor) {
    if (!repeatable_ && !injections.empty()) repeatable_ = IsRepeatable();
    Branches* const branches = facts_.branches ? &*facts_.branches : nullptr;
    for (const faults::Injection& injection : injections) {
      if (in_floor ? !MayGoOnToFloor()
                   : IsOver() || plan_.budget.LeftToSample(Spent()).is_used_up())
        return;
      const Stopwatch watch;
      const faults::Recording recording =
          RecordAgain([&] { return brancher_.RecordBranch(injection); });
      if (in_floor) --floor().runs_left;
      // A program with threads may not get as far this time.
      if (!recording.strike) continue;
      // While the floor is not reached, half of the budget is kept for it.
      const Allowance left = plan_.budget.LeftToSample(Spent(), in_floor ? kPartsOfBudget : 1);
      const uint64_t runs = branches->possible - branches->count++;
      const Allowance share{
          std::min(left.time, std::max(left.time / runs, kLeastForBranch.time)),
          std::min(left.states, std::max(left.states / runs, kLeastForBranch.states))};
      branches->restored += brancher_.last_was_restored() ? 1 : 0;
      ++summary_.tally.faults[std::string(NameOf(FaultOf(injection.call, injection.mishap)))];
      Court court(recording, plan_.scenario, clerk_);
      court.history().Borrow(*repeatable_ ? &court_.history() : nullptr);
      Search search = SearchOf(court);
      Step(
          court, search,
          [&] {
            search.ReachFloor(in_floor ? LeftOfLimits() : left);
            if (search.floor_left() == 0) search.Sample(share);
          },
          in_floor);
      AddCoverage(search);
      time_of_branch_ = watch.elapsed();
    }
  }

  // Performs one step of a search, and takes in what it has found, also if it is interrupted.
  void Step(Court& court, Search& search, const std::function<void()>& work, bool in_floor = true) {
    std::exception_ptr interruption;
    step_ = {&search, in_floor, floor().crashes_judged - search.floor_judged()};
    try {
      work();
    } catch (const Interruption&) {
      interruption = std::current_exception();
    } catch (const OutOfTime&) {
      obstacles_.insert(kJudgeCutShort);
    }
    EstimateTimeLeft();
    step_.reset();
    const SearchResult result = search.TakeResult();
    summary_.tally.Add(result.tally);
    summary_.digest += result.digest;
    facts_.layout = clerk_.layout();
    judge_can_fail_ = judge_can_fail_ || result.has_rejected;
    if (result.has_doubt) obstacles_.insert(kPromiseInDoubt);
    std::vector<std::pair<const Defect*, size_t>> added;
    for (const Defect& defect : result.defects) {
      const auto known = std::ranges::find(summary_.findings, IdOf(defect.failure), &Group::id);
      has_finding_ = has_finding_ || !plan_.budget.accepted.contains(IdOf(defect.failure));
      if (known != summary_.findings.end()) {
        known->count += defect.count;
        continue;
      }
      added.emplace_back(&defect, summary_.findings.size());
      Report(court, defect, interruption);
    }
    if (interruption) {
      AddCoverage(search);
      std::rethrow_exception(interruption);
    }
    for (const auto& [defect, index] : added)
      LookFurther(court, *defect, *summary_.findings[index].evidence);
  }

  void Report(Court& court, const Defect& defect, std::exception_ptr& interruption) {
    Group& group = summary_.findings.emplace_back(Explain(court, defect, plan_.budget.seed));
    try {
      if (!interruption) NameFilesystems(court, defect, group.smallest);
    } catch (const Interruption&) {
      interruption = std::current_exception();
    }
    Case saved{.run = {.faults = plan_.scenario.faults, .profile = plan_.scenario.profile}};
    const std::vector<faults::Image> states = SaveFinding(court, defect, group, saved);
    plan_.save(group, std::move(saved), states);
  }

  // Brings the floor's figures up to date with the step under way.
  void EstimateTimeLeft() {
    if (step_ && step_->in_floor) {
      floor().crashes_judged = step_->judged_elsewhere + step_->search->floor_judged();
      floor().crashes_left = step_->search->floor_left();
    }
    const Seconds per_crash = Spent().time / std::max<uint64_t>(floor().crashes_judged, 1);
    const Seconds per_run = std::max(brancher_.length(), time_of_branch_);
    floor().seconds_left = (per_crash * floor().crashes_left + per_run * floor().runs_left).count();
  }

  void ShowProgress() {
    if (since_progress_.elapsed() < Seconds(0.1)) return;
    since_progress_ = {};
    EstimateTimeLeft();
    summary_.seconds = watch_.elapsed().count();
    const uint64_t before = summary_.tally.crash_states;
    summary_.tally.crash_states += step_->search->tally().crash_states;
    summary_.TakeSample();
    plan_.progress(summary_);
    summary_.tally.crash_states = before;
  }

  // The user's time is for the search, and does not count here.
  void LookFurther(Court& court, const Defect& defect, ProgramEvidence& evidence) {
    const Stopwatch watch;
    if (!plan_.confirm_on.empty()) {
      clerk_.LimitTime(Seconds::max());
      evidence.confirmation = Confirm(court, defect, plan_.confirm_on, workshop_, plan_.monitor);
    }
    if (plan_.suggest && !plan_.budget.accepted.contains(IdOf(defect.failure))) {
      // One that is verified leaves no finding at all in its recording.
      if (!fix_.verified || &court != &court_)
        fix_ = Suggest(court, defect, plan_.budget, plan_.monitor);
      evidence.fix = fix_;
    }
    looking_further_ += watch.elapsed();
    clerk_.LimitTime(LeftOfLimits().time);
  }

  struct StepUnderWay {
    const Search* search = nullptr;
    bool in_floor = false;
    uint64_t judged_elsewhere = 0;  // the floor's crashes of other searches
  };

  const Investigation& plan_;
  Workshop& workshop_;
  Summary& summary_;
  ProgramFacts& facts_;
  Stopwatch watch_;
  std::optional<Stopwatch> searching_;  // from the end of the first recording
  Seconds looking_further_{};
  // For work that the user's --time cuts off.
  const Monitor timed_{[this] {
    if (LeftOfLimits().time <= Seconds()) throw OutOfTime();
    return plan_.monitor.interrupted();
  }};
  Brancher brancher_;
  faults::Recording recording_;  // with no error
  Clerk clerk_;
  Court court_;
  OutsideReads outside_reads_;
  std::optional<StepUnderWay> step_;
  Stopwatch since_progress_;
  Seconds time_of_branch_{};
  std::optional<bool> repeatable_;
  bool judge_can_fail_ = false;
  bool has_finding_ = false;
  std::set<std::string> obstacles_;
  Fix fix_;
};

}  // namespace

void Investigation::Run(Workshop& workshop, Summary& summary) const {
  ++summary.runs;
  summary.tally.most_lives = 1;
  ProgramFacts& facts = summary.program_facts.value();
  facts.profile = scenario.profile->name;
  for (const faults::Fault fault : faults::kFaults) {
    if (scenario.faults.Has(fault)) facts.faults.emplace_back(NameOf(fault));
  }
  try {
    Investigator(*this, workshop, summary).Run();
  } catch (const OutOfTime&) {
    summary.AddObstacle(kJudgeCutShort);
  } catch (const Interruption&) {
    summary.interrupted = true;
  }
}

Summary EmptyProgramSummary(std::string command, uint64_t seed) {
  Summary summary = EmptySummary(std::move(command), seed);
  summary.program_facts.emplace();
  return summary;
}

}  // namespace unplug::fuzz
