#include "fuzz/targets/program/investigation.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/core/campaign.h"
#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/brancher.h"
#include "fuzz/targets/program/branches.h"
#include "fuzz/targets/program/confirmation.h"
#include "fuzz/targets/program/evidence.h"
#include "fuzz/targets/program/saved_finding.h"
#include "fuzz/targets/program/search.h"
#include "fuzz/targets/program/suggestion.h"

namespace unplug::fuzz {
namespace {

void WarnOfPromises(Court& court, const Monitor& monitor) {
  const History& history = court.history();
  const auto& entries = court.recording().journal.entries();
  if (history.last() > 1 && history.promises()[0].line &&
      std::none_of(entries.begin() + static_cast<ptrdiff_t>(history.MomentOf(1)), entries.end(),
                   [](const faults::EntryPtr& entry) {
                     return entry->kind != faults::Entry::Kind::kPromise;
                   })) {
    monitor.warn(
        "weak judge: all promises came after the last write, so they test no more than the exit "
        "does; if the program holds its lines back, make it flush each one");
  }
  if (court.scenario().picks_promises && history.Lines(history.last()).empty()) {
    monitor.warn(
        fmt::format("weak judge: --promise matched none of the {} that the command printed",
                    Counted(court.recording().lines_passed_over, "line")));
  }
  if (court.recording().ends_without_newline)
    monitor.warn("the last line of output has no newline, and so is no promise");
  if (court.recording().writes_overlap_a_promise && court.scenario().check.empty()) {
    monitor.warn(
        "writes overlap a promise: another thread or process was writing meanwhile, so the files "
        "of that moment may not be what was promised; use --check, which is told the promises "
        "themselves");
  }
}

// With errors to inject, the run that has none gets one of these parts.
constexpr int kPartsOfBudget = 2;
constexpr uint64_t kMinStatesInBranch = 40;

class Investigator {
 public:
  Investigator(const Investigation& plan, Workshop& workshop, Summary& summary)
      : plan_(plan),
        workshop_(workshop),
        summary_(summary),
        facts_(summary.program_facts.value()),
        brancher_(plan.scenario, plan.branching, workshop, plan.monitor),
        recording_(brancher_.RecordFirst()),
        clerk_(workshop.scratch.path(), workshop.workplace, plan.budget.jobs, plan.monitor),
        court_(recording_, plan.scenario, clerk_) {}

  void Run() {
    facts_.recorded = DescribeRecording(recording_);
    facts_.unsynced_at_exit = UnsyncedAtExit(court_);
    WarnOfPromises(court_, plan_.monitor);
    const std::vector<faults::Injection> injections = ChooseInjections(court_, plan_.budget.seed);
    Budget budget = plan_.budget;
    if (!injections.empty()) {
      budget.time /= kPartsOfBudget;
      budget.states -= budget.states / kPartsOfBudget;
      facts_.branches = {.possible = injections.size()};
    }
    const Stopwatch searching;
    Examine(court_, budget);
    if (!injections.empty() && !IsOver()) Branch(injections, searching);
    // Without lose, that says little for the program.
    if (!plan_.scenario.faults.Has(faults::Fault::kLose) &&
        std::ranges::all_of(summary_.tally.faults,
                            [](const auto& fault) { return fault.second == 0; }))
      plan_.monitor.warn(
          "none of these --faults changed any state; add lose to see what a power loss does");
  }

 private:
  bool IsOver() const { return has_finding_ && !plan_.budget.keep_going; }

  faults::Recording RecordAgain(const std::optional<faults::Injection>& injection) {
    clerk_.Drain();
    ++summary_.runs;
    return injection ? brancher_.RecordBranch(*injection) : brancher_.RecordTrunk();
  }

  bool IsRepeatable() try {
    const faults::Recording recording = RecordAgain(std::nullopt);
    Court again(recording, plan_.scenario, clerk_);
    again.history().Borrow(&court_.history());
    if (Repeats(court_, again)) return true;
    plan_.monitor.warn(
        "two runs of the command differ, so after an injected error it is held only to its own "
        "files; use --check to see whether it swallows errors");
    return false;
  } catch (const faults::CriuError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("to inject errors, the command must run more than once, with any input from a "
                    "file; the second time, {}",
                    error.what()));
  }

  void Branch(const std::vector<faults::Injection>& injections, const Stopwatch& searching) {
    const bool repeatable = IsRepeatable();
    Branches& branches = *facts_.branches;
    for (const faults::Injection& injection : injections) {
      Budget budget = plan_.budget;
      budget.time -= searching.elapsed();
      budget.states -= std::min(budget.states, summary_.tally.crash_states - states_before_);
      if (IsOver() || budget.time <= Seconds() || budget.states == 0) return;
      const uint64_t left = branches.possible - branches.count;
      budget.states = std::min(budget.states, std::max(budget.states / left, kMinStatesInBranch));
      budget.time =
          std::min(budget.time, std::max(budget.time / static_cast<double>(left), Seconds(1)));

      const faults::Recording recording = RecordAgain(injection);
      // A program with threads may not get as far this time.
      if (!recording.strike) continue;
      ++branches.count;
      branches.restored += brancher_.last_was_restored() ? 1 : 0;
      ++summary_.tally.faults[std::string(NameOf(FaultOf(injection.call, injection.mishap)))];
      Court court(recording, plan_.scenario, clerk_);
      court.history().Borrow(repeatable ? &court_.history() : nullptr);
      Examine(court, budget);
    }
  }

  // What has been found is saved also if the search is interrupted.
  void Examine(Court& court, const Budget& budget) {
    SearchResult result;
    std::exception_ptr interruption;
    try {
      SearchUntilConsistent(court, budget, result);
    } catch (const Interruption&) {
      interruption = std::current_exception();
    }
    summary_.tally.Add(result.tally);
    summary_.digest += result.digest;
    facts_.layout = clerk_.layout();
    if (result.coverage && facts_.coverage) facts_.coverage->Add(*result.coverage);
    if (!facts_.coverage) facts_.coverage = result.coverage;

    std::vector<std::pair<const Defect*, size_t>> added;
    for (const Defect& defect : result.defects) {
      const auto known = std::ranges::find(summary_.findings, IdOf(defect.failure), &Group::id);
      has_finding_ = has_finding_ || !budget.accepted.contains(IdOf(defect.failure));
      if (known != summary_.findings.end()) {
        known->count += defect.count;
        continue;
      }
      added.emplace_back(&defect, summary_.findings.size());
      Report(court, defect, interruption);
    }
    if (interruption) std::rethrow_exception(interruption);
    for (const auto& [defect, index] : added)
      LookFurther(court, *defect, *summary_.findings[index].evidence);
  }

  void Report(Court& court, const Defect& defect, std::exception_ptr& interruption) {
    Group& group = summary_.findings.emplace_back(Explain(court, defect, plan_.budget.seed));
    try {
      if (!interruption) group.smallest.filesystems = FilesystemsOf(court, defect);
    } catch (const Interruption&) {
      interruption = std::current_exception();
    }
    Case saved{.run = {.faults = plan_.scenario.faults, .profile = plan_.scenario.profile}};
    const std::vector<faults::Image> states = SaveFinding(court, defect, group, saved);
    plan_.save(group, std::move(saved), states);
  }

  void ShowProgress(const SearchResult& result) {
    if (since_progress_.elapsed() < Seconds(0.1)) return;
    since_progress_ = {};
    summary_.seconds = watch_.elapsed().count();
    summary_.tally.crash_states += result.tally.crash_states;
    summary_.TakeSample();
    plan_.progress(summary_);
    summary_.tally.crash_states -= result.tally.crash_states;
  }

  void SearchUntilConsistent(Court& court, const Budget& budget, SearchResult& result) {
    for (std::string trouble;;) {
      try {
        result = {};
        if (&court == &court_) court.judge().Vet(plan_.monitor);
        Search(court, {budget, false, [&](const SearchResult& so_far) { ShowProgress(so_far); }},
               plan_.monitor, result);
        if (!trouble.empty())
          plan_.monitor.warn("the judge was unreliable until it ran alone and on plain copies: " +
                             trouble);
        return;
      } catch (const Inconsistency& error) {
        trouble = fmt::format("for one state, it {}", error.what());
        if (clerk_.BecomeCareful()) continue;
        throw std::runtime_error(fmt::format(
            "the judge is not deterministic: {}; make it depend on the files alone, such as by "
            "sorting its output and leaving out times",
            trouble));
      } catch (const UselessJudge&) {
        trouble = "it failed with no crash";
        if (!clerk_.BecomeCareful()) throw;
      }
    }
  }

  void LookFurther(Court& court, const Defect& defect, ProgramEvidence& evidence) {
    if (!plan_.confirm_on.empty())
      evidence.confirmation = Confirm(court, defect, plan_.confirm_on, workshop_, plan_.monitor);
    if (!plan_.suggest || plan_.budget.accepted.contains(IdOf(defect.failure))) return;
    // One that is verified leaves no finding at all in its recording.
    if (!fix_.verified || evidence.injected)
      fix_ = Suggest(court, defect, plan_.budget, plan_.monitor);
    evidence.fix = fix_;
  }

  const Investigation& plan_;
  Workshop& workshop_;
  Summary& summary_;
  ProgramFacts& facts_;
  const uint64_t states_before_ = summary_.tally.crash_states;
  Stopwatch watch_;
  Stopwatch since_progress_;
  Brancher brancher_;
  faults::Recording recording_;  // with no error
  Clerk clerk_;
  Court court_;
  bool has_finding_ = false;
  Fix fix_;
};

}  // namespace

void Investigation::Run(Workshop& workshop, Summary& summary) const {
  ++summary.runs;
  try {
    Investigator(*this, workshop, summary).Run();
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
