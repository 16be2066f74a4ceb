#include "fuzz/search/finding_builder.h"

#include <fmt/format.h>

#include <span>

#include "fuzz/case/case_file.h"
#include "fuzz/case/text.h"
#include "fuzz/search/confirmation.h"
#include "fuzz/search/crash_search.h"
#include "fuzz/search/evidence.h"
#include "fuzz/search/injections.h"
#include "fuzz/search/saved_finding.h"
#include "fuzz/search/suggestion.h"
#include "fuzz/search/timeline.h"

namespace unplug::fuzz {
namespace {

// Returns the trace of each life up to its crash, and then the failure.
Timeline TimelineOf(const FailureContext& context, const faults::Failure& failure) {
  std::vector<TraceEvent> events;
  const auto add = [&](const std::vector<TraceEvent>& more) {
    events.insert(events.end(), more.begin(), more.end());
  };
  const auto add_life = [&](const Recording& recording, size_t life, faults::Sequence point) {
    events.push_back({TraceEvent::Kind::kChapter,
                      recording.is_recovery ? "the recovery"
                      : context.life == 0
                          ? "the recording"
                          : fmt::format("life {} of {}", life + 1, context.life + 1)});
    add(EventsOf(recording, point));
  };
  for (const Crash& crash : context.chain) {
    add_life(*crash.recording, crash.life, crash.point);
    add(EventsOf(crash));
  }
  if (context.defect == nullptr)
    add_life(*context.recording, context.life, context.recording->journal->next_sequence());
  events.push_back(EventFor(failure, events.back().step, "unplug"));
  return Trimmed(std::move(events));
}

void Annotate(const std::function<std::string(const std::string&)>& annotate, Finding& finding) {
  finding.failure.message = annotate(finding.failure.message);
  for (std::string& line : finding.story) line = annotate(line);
  for (TraceEvent& event : finding.timeline.lines) event.text = annotate(event.text);
}

// Real processes never do the same twice, so their case holds the failing state, and a run that
// only aims where the crash was.
Case CaseOfRealRun(const FailureContext& context) {
  Case saved{context.run};
  saved.run.lives.resize(context.life + 1);
  for (Life& life : saved.run.lives) {
    std::erase_if(life.injections, [](const faults::Injection& one) {
      return one.error != faults::InjectedError::kDropped;
    });
  }
  if (context.target.is_ranked && context.chain.size() > 1) {
    saved.run = WithPlannedCrashes(saved.run, context.life + 1, context.chain);
    for (const Crash& crash : std::span(context.chain).first(context.chain.size() - 1)) {
      if (crash.recording->injection)
        saved.run.lives[crash.life].injections.push_back(*crash.recording->injection);
    }
  }
  Life& last = saved.run.lives.back();
  const Recording& recording = *context.recording;
  if (recording.injection && !recording.hits.empty())
    last.injections.push_back(*recording.injection);
  if (context.defect == nullptr) {
    last.crash_points = last.states_per_point = 0;
    recording.judge->Save(nullptr, saved);
    return saved;
  }
  last.aim = faults::SiteNear(*context.defect->crash.journal, context.defect->crash.point);
  const CheckedState state = context.checker->StateOf(*context.defect);
  recording.judge->Save(&state, saved);
  return saved;
}

// Whether a call on the way met what no real file system gives; see Profile::interrupted_calls.
bool WasInterrupted(const FailureContext& context) {
  const auto before = [](const Recording& recording, faults::Sequence point) {
    return std::ranges::any_of(recording.hits, [&](const faults::InjectionHit& hit) {
      return (hit.error == faults::InjectedError::kInterrupted || hit.stops_within_block) &&
             hit.next_entry <= point;
    });
  };
  return (context.defect == nullptr && before(*context.recording, faults::kNever)) ||
         std::ranges::any_of(context.chain, [&](const Crash& crash) {
           return before(*crash.recording, crash.point);
         });
}

void AdviseOn(const FailureContext& context, CrashChecker& checker, const Defect& defect,
              const RunOptions& options, const Monitor& monitor, Finding& finding) {
  const TargetInfo& target = context.target;
  const Advice& advice = options.advice;
  checker.judge().LimitTime(Seconds::max());
  if (!advice.confirm_on.empty()) {
    Case saved = ParseCase(finding.run, target.operations);
    finding.confirmation =
        Confirm(checker, defect, context.chain, advice.confirm_on, monitor, saved);
    if (!target.is_simulated) finding.run = FormatCase(saved, target.operations);
  }
  if (advice.suggest && !finding.fix && !options.accepted.contains(finding.id()))
    finding.fix = Suggest(checker, defect, advice.budget, options.accepted, monitor);
}

}  // namespace

Finding BuildFinding(const FailureContext& context, bool is_hurried) {
  const Defect* defect = context.defect;
  const Run& run = context.run;
  Finding finding{defect == nullptr ? context.recording->failure.value() : defect->failure,
                  run.seed};
  // A crash state of the main disk is checked without the other disk.
  CrashChain told = context.chain;
  if (defect != nullptr && defect->crash.occasion == 0)
    std::erase_if(told, [](const Crash& crash) { return crash.occasion > 0; });
  Explain(told, defect == nullptr ? context.recording.get() : nullptr, finding);
  FailsAlike fails_alike;
  if (defect != nullptr) {
    finding.judge_output = defect->judge_output;
    if (defect->cut_short)
      finding.story.emplace_back(
          "--time ran out before this was shrunk, so a longer search may give it another id");
    fails_alike = [&](const faults::DiskState& before, const faults::CrashPlan& plan) {
      try {
        return !is_hurried && context.checker->FailsAlike(*defect, before, plan).has_value();
      } catch (const OutOfTime&) {
        return false;
      } catch (const Interruption&) {
        is_hurried = true;
        return false;
      }
    };
  }
  if (WasInterrupted(context)) {
    finding.filesystems = {std::string(run.profile->name)};
  } else {
    ListFilesystems(*run.profile, told, run.faults, fails_alike, finding);
  }

  Case saved = context.target.is_simulated
                   ? Case{WithPlannedCrashes(run, context.life + 1, context.chain)}
                   : CaseOfRealRun(context);
  finding.operations = saved.run.operation_count();
  if (context.target.is_ranked && defect != nullptr) {
    // Each crash on the way counts as one more.
    finding.operations = context.chain.size() - 1;
    for (const Crash& crash : context.chain)
      finding.operations += crash.plan.harms.size() + (crash.plan.damage ? 1 : 0);
    finding.states = defect->count;
  }
  if (!context.target.is_simulated) {
    finding.timeline = TimelineOf(context, finding.failure);
    if (context.recording->annotate) Annotate(context.recording->annotate, finding);
    SaveFinding(finding, saved);
    if (context.recording->modules)
      saved.settings[kModulesSetting] = JoinLines(context.recording->modules());
  }
  finding.run = FormatCase(saved, context.target.operations);
  finding.attachment = saved.attachment;
  return finding;
}

void Advise(const FailureContext& context, const RunOptions& options, const Monitor& monitor,
            Finding& finding) {
  if (context.defect != nullptr)
    return AdviseOn(context, *context.checker, *context.defect, options, monitor, finding);
  const RecordingPtr& recording = context.recording;
  CrashSearch search(recording, recording->journal,
                     {.explore = {context.run.faults & faults::kHonestFaults}, .hasty = true});
  RunResult unused;
  search.CheckFloor({unused, monitor, options.advice.budget.beyond_floor()});
  const std::vector<Defect> defects = search.TakeDefects();
  if (!defects.empty())
    return AdviseOn(context, search.checker(), defects[0], options, monitor, finding);
  const std::string words = "it fails with no crash, and no crash before that was seen to fail";
  if (options.advice.suggest) finding.fix = {{}, false, "no sync can be suggested: " + words};
  if (!options.advice.confirm_on.empty())
    finding.confirmation = {false, "there is nothing to try: " + words};
}

}  // namespace unplug::fuzz
