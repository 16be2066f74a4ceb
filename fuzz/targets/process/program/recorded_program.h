// One recording of a scenario, with its promises and its judge.
#pragma once

#include <memory>

#include "fuzz/search/recording.h"
#include "fuzz/targets/process/program/program_judge.h"
#include "fuzz/targets/process/program/scratch.h"

namespace unplug::fuzz {

// The scenario, the scratch directory and the pool outlive it.
struct RecordedProgram {
  // For a later life, `earlier` is the crash that it starts from.
  RecordedProgram(faults::ProcessRecording recorded, const Scenario& its_scenario, JudgePool& pool,
                  const EarlierCrash& earlier = {})
      : process(std::move(recorded)),
        scenario(its_scenario),
        promises(process, earlier.judge ? &earlier.judge->promises() : nullptr, earlier.point),
        judge(MakeJudge(scenario, promises, pool)) {}

  const faults::ProcessRecording process;
  const Scenario& scenario;
  PromiseLog promises;
  const std::unique_ptr<ProgramJudge> judge;
};

// Returns it as the search sees it. Lives count from one.
std::shared_ptr<Recording> RecordingOf(const std::shared_ptr<RecordedProgram>& program,
                                       Scratch& scratch, size_t life = 1,
                                       const EarlierCrash& earlier = {});

// Returns a few words for each file and directory that had changes still unsynced at the exit.
std::vector<std::string> UnsyncedAtExit(const Recording& recording, const PromiseLog& promises);

}  // namespace unplug::fuzz
