#include "fuzz/search/runner_base.h"

#include <fmt/format.h>

#include "faults/model/assertion.h"
#include "fuzz/search/timeline.h"

namespace unplug::fuzz {

RunnerBase::RunnerBase(const Target& target, const Run& run, RunContext& context,
                       const RunOptions& options)
    : target_(target),
      info_(target.info()),
      run_(run),
      options_(options),
      observer_(options.observer),
      trial_context_{context.fibers, context.kept} {
  monitor_.warn = [this](const std::string& words) { result_.warnings.insert(words); };
  if (observer_.has_left) monitor_.interrupted = observer_.has_left;
  trial_context_.monitor = monitor_;
}

RunResult RunnerBase::Perform() {
  try {
    trial_ = target_.Start(run_, trial_context_);
    Work();
    trial_->Finish(result_);
  } catch (const Interruption&) {
    result_.is_cut_short = true;
    result_.error = "it was interrupted";
  } catch (const OutOfTime&) {
    result_.is_cut_short = true;
  } catch (const std::exception& error) {
    if (info_.is_ranked && dynamic_cast<const UnreliableJudge*>(&error) != nullptr) throw;
    result_.error = error.what();
    if (!info_.is_ranked) result_.error += fmt::format(" (in the run with seed {:#x})", run_.seed);
  }
  return std::move(result_);
}

void RunnerBase::CountHits(const Recording& recording) {
  for (const faults::InjectionHit& hit : recording.hits)
    ++result_.tally.faults[std::string(NameOf(FaultOf(hit.call, hit.error)))];
}

void RunnerBase::Report(CrashChain chain, CrashChecker& checker, const Defect& defect) {
  chain.push_back(defect.crash);
  Report(
      {info_, run_, defect.crash.life, std::move(chain), checker.recording(), &checker, &defect});
}

void RunnerBase::Report(const FailureContext& failed) {
  UNPLUG_ASSERT(info_.is_ranked || !HasFinding());
  Finding& finding = result_.findings.emplace_back(BuildFinding(failed, monitor_.interrupted()));
  result_.digest = faults::Mix(result_.digest, faults::Hash(finding.failure.kind));
  if (!options_.accepted.contains(finding.id())) Show(failed, finding);
  if (!options_.advice.is_wanted() || monitor_.interrupted()) return;
  // A fix that is verified leaves no finding at all in its recording.
  const std::optional<Fix>& earlier = result_.findings.front().fix;
  if (earlier && earlier->verified && !options_.accepted.contains(finding.id()))
    finding.fix = earlier;
  const Stopwatch advising;
  Advise(failed, options_, monitor_, finding);
  result_.seconds_aside += advising.elapsed().count();
}

void RunnerBase::Show(const FailureContext& failed, const Finding& finding) {
  if (observer_.on_failing_disk)
    observer_.on_failing_disk(failed.defect == nullptr
                                  ? *failed.recording->end
                                  : failed.checker->StateOf(*failed.defect).disk.Cached());
  if (!observer_.trace) return;
  for (const TraceEvent& event : finding.timeline.lines) observer_.trace(event);
  if (!info_.is_simulated || failed.defect == nullptr) return;
  failed.defect->crash.occasion > 0 ? tracing_.TellOtherDisk(failed.defect->crash)
                                    : tracing_.TellCrashes(failed.chain, failed.life);
  const Tracing::Chapter chapter(tracing_, "the recovery that fails");
  failed.checker->judge().Check(failed.checker->StateOf(*failed.defect));
}

void RunnerBase::TellPassingRecording(const Recording& recording) const {
  if (info_.is_simulated || !observer_.trace || HasFinding()) return;
  observer_.trace({TraceEvent::Kind::kChapter, "the recording"});
  for (const TraceEvent& event : EventsOf(recording, recording.journal->next_sequence()))
    observer_.trace(event);
}

}  // namespace unplug::fuzz
