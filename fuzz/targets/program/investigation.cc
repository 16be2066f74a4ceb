#include "fuzz/targets/program/investigation.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/targets/program/confirmation.h"
#include "fuzz/targets/program/evidence.h"
#include "fuzz/targets/program/performance.h"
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
                     return entry->changes_data() || entry->changes_names();
                   })) {
    monitor.warn(
        "weak judge: all promises came after the last write, so they test no more than the exit "
        "does; "
        "if the program holds its lines back, make it flush each one");
  }
  if (court.recording().writes_overlap_a_promise && court.scenario().check.empty()) {
    monitor.warn(
        "writes overlap a promise: another thread or process was writing meanwhile, so the files "
        "of that "
        "moment may not be what was promised; use --check, which is told the promises themselves");
  }
}

class Investigator {
 public:
  Investigator(const Investigation& plan, Workshop& workshop, Summary& summary)
      : plan_(plan),
        workshop_(workshop),
        summary_(summary),
        facts_(summary.program_facts.value()),
        recording_(RecordScenario(plan.scenario, workshop, plan.monitor)),
        clerk_(workshop.scratch.path(), workshop.workplace, plan.budget.jobs, plan.monitor),
        court_(recording_, plan.scenario, clerk_) {}

  void Run() {
    facts_.recorded = DescribeRecording(recording_);
    facts_.unsynced_at_exit = UnsyncedAtExit(court_);
    WarnOfPromises(court_, plan_.monitor);
    bool interrupted = false;
    try {
      SearchUntilConsistent();
    } catch (const Interruption&) {
      interrupted = true;
    }
    Count();
    facts_.coverage = result_.coverage;
    facts_.layout = clerk_.layout();
    const size_t first = summary_.findings.size();
    for (const Defect& defect : result_.defects) {
      Group& group = summary_.findings.emplace_back(Explain(court_, defect, plan_.budget.seed));
      try {
        if (!interrupted) group.smallest.filesystems = FilesystemsOf(court_, defect);
      } catch (const Interruption&) {
        interrupted = true;
      }
      Case saved{.run = {.faults = plan_.scenario.faults, .profile = plan_.scenario.profile}};
      const std::vector<faults::Image> states = SaveFinding(court_, defect, group, saved);
      plan_.save(group, std::move(saved), states);
    }
    for (size_t i = 0; i < result_.defects.size() && !interrupted; ++i)
      LookFurther(result_.defects[i], *summary_.findings[first + i].evidence);
  }

 private:
  void Count() {
    summary_.tally = tally_before_;
    summary_.tally.Add(result_.tally);
    summary_.digest = result_.digest;
  }

  void SearchUntilConsistent() {
    const auto progress = [&](const SearchResult&) {
      if (since_progress_.elapsed() < Seconds(0.1)) return;
      since_progress_ = {};
      Count();
      summary_.seconds = watch_.elapsed().count();
      summary_.TakeSample();
      plan_.progress(summary_);
    };
    for (std::string trouble;;) {
      try {
        result_ = {};
        court_.judge().Vet(plan_.monitor);
        Search(court_, {plan_.budget, false, progress}, plan_.monitor, result_);
        if (!trouble.empty())
          plan_.monitor.warn("the judge was unreliable until it ran alone and on plain copies: " +
                             trouble);
        return;
      } catch (const Inconsistency& error) {
        trouble = fmt::format("for one state, it {}", error.what());
        if (clerk_.BecomeCareful()) continue;
        throw std::runtime_error(
            fmt::format("the judge is not deterministic: {}; make it depend on the files alone, "
                        "such as by sorting "
                        "its output and leaving out times",
                        trouble));
      } catch (const UselessJudge&) {
        trouble = "it failed with no crash";
        if (!clerk_.BecomeCareful()) throw;
      }
    }
  }

  void LookFurther(const Defect& defect, ProgramEvidence& evidence) {
    if (!plan_.confirm_on.empty())
      evidence.confirmation = Confirm(court_, defect, plan_.confirm_on, workshop_, plan_.monitor);
    if (!plan_.suggest || plan_.budget.accepted.contains(IdOf(defect.failure))) return;
    // One that is verified leaves no finding at all.
    if (!fix_.verified) fix_ = Suggest(court_, defect, plan_.budget, plan_.monitor);
    evidence.fix = fix_;
  }

  const Investigation& plan_;
  Workshop& workshop_;
  Summary& summary_;
  ProgramFacts& facts_;
  const Tally tally_before_ = summary_.tally;
  Stopwatch watch_;
  Stopwatch since_progress_;
  faults::Recording recording_;
  Clerk clerk_;
  Court court_;
  SearchResult result_;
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
  Summary summary{.command = std::move(command), .seed = seed};
  for (const std::string_view fault : faults::kFaultNames)
    summary.tally.faults[std::string(fault)] = 0;
  for (const char* verdict : kVerdictNames) summary.tally.lying_disk[verdict] = 0;
  summary.program_facts.emplace();
  return summary;
}

}  // namespace unplug::fuzz
