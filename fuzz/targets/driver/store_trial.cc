#include "fuzz/targets/driver/store_trial.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/targets/driver/generator.h"
#include "fuzz/targets/driver/store_check.h"
#include "fuzz/targets/driver/store_judge.h"
#include "fuzz/targets/process/process_target.h"
#include "fuzz/targets/process/program/scenario_recorder.h"

namespace unplug::fuzz::driver {
namespace {

// Returns how the first life of the workspace's run finds the store.
Outset FirstOutset(Workspace& workspace, const faults::Profile& profile) {
  const StoreScenario& scenario = workspace.scenario();
  std::shared_ptr<const FirstState>& first = workspace.first_state();
  if (!first) {
    FirstState state{SetUpDisk(scenario.programs, workspace.scratch(), workspace.monitor())};
    if (!state.files.Files().empty())
      state.rows = RequireRecovery(workspace, state.files, "the files of the set-up");
    first = std::make_shared<FirstState>(std::move(state));
  }
  Outset outset{faults::DiskState(profile, first->files),
                {scenario.is_durable, scenario.are_reads_durable},
                0,
                false,
                !first->files.Files().empty()};
  oracle::KeyWrite rows{"the set-up", {first->rows.begin(), first->rows.end()}, 0, 0, 0, true};
  outset.model.writes.push_back(std::move(rows));
  outset.model.life_start = 1;
  return outset;
}

// What a worker keeps from one run to the next.
struct Kept {
  std::shared_ptr<Workspace> workspace;
  Visits visits;
};

class StoreTrial final : public ProcessTrial {
 public:
  StoreTrial(const StoreScenario& scenario, const std::string& scratch, const Run& run,
             const TrialContext& context)
      : run_(run),
        of_worker_(context.kept),
        kept_(TakeKept<Kept>(context)),
        snapshots_(Branching::kFromStart, context.monitor) {
    if (!kept_.workspace) kept_.workspace = std::make_shared<Workspace>(scenario, scratch);
    kept_.workspace->Begin(run.knobs, {context.monitor.interrupted, {}, context.monitor.warn});
  }

  void Finish(RunResult& result) override {
    kept_.workspace->End(tally());
    of_worker_ = kept_;
    ProcessTrial::Finish(result);
  }

 private:
  std::shared_ptr<Recording> RecordPlain(const LifeStart& start, const Life& life) override {
    outset_ = start.life == 0 ? FirstOutset(*kept_.workspace, *run_.profile)
                              : std::any_cast<Outset>(start.memory);
    life_ = life;
    options_ = {CountOf(run_.knobs, kClosesKnob) != 0,
                std::ranges::count(run_.lives.at(start.life).injections, faults::Call::kRead,
                                   &faults::Injection::call) > 0};
    const auto recorded = RecordLatest();
    calls_ = recorded->recording.fallible_calls;
    // Its size tells how states are best laid out.
    kept_.workspace->pool().Prepare({&recorded->recording.end});
    std::shared_ptr<Recording> recording = RecordingOfLife(recorded);
    recording->suspect_points = ChoosePoints(PlacesOf(*recorded), (life.crash_points + 1) / 2,
                                             life.aim, faults::Random(life.seed), kept_.visits);
    return recording;
  }

  SnapshotCache* PrepareFor(faults::Injection& injection) override {
    const auto calls = static_cast<uint32_t>(
        std::ranges::count(calls_, injection.call, &faults::FallibleCall::kind));
    if (calls == 0) return nullptr;
    injection.first %= calls;
    return &snapshots_;
  }

  std::shared_ptr<Recording> RecordWithError(const faults::Injection& injection,
                                             const faults::Snapshot* /*from*/) override {
    life_.injections = {injection};
    return RecordingOfLife(RecordLatest());
  }

  std::shared_ptr<const RecordedLife> RecordLatest() {
    const Stopwatch watch;
    auto recorded = std::make_shared<const RecordedLife>(
        RecordLife(*kept_.workspace, outset_.value(), life_, options_));
    tally().AddTime(kRecording, watch.elapsed());
    tally().Add({.operations = recorded->operations});
    return recorded;
  }

  std::shared_ptr<Recording> RecordingOfLife(const std::shared_ptr<const RecordedLife>& life) {
    auto recording = std::make_shared<Recording>(
        RecordingOf({life, &life->recording}, kept_.workspace->scratch().store));
    recording->judge = JudgeOfLife(*kept_.workspace, life, tally());
    recording->failure = life->failure;
    recording->events = life->events;
    return recording;
  }

  const Run& run_;
  std::any& of_worker_;
  Kept kept_;
  SnapshotCache snapshots_;  // stays empty
  // These are of the latest life.
  std::optional<Outset> outset_;
  Life life_;
  LifeOptions options_;
  std::vector<faults::FallibleCall> calls_;
};

Life LifeOfSelfTest(const StoreScenario& scenario) {
  using enum OperationKind;
  std::vector<Operation> operations;
  // Any one request may fail.
  for (uint32_t round = 0; round < 3; ++round) {
    operations.insert(
        operations.end(),
        {OperationOf(kWrite, {round, 3, 20, round}), OperationOf(kDelete, {round + 1}),
         OperationOf(kWrite, {10 + round, 0, round * 3000, round})});
    for (uint32_t action = 0; round > 0 && action < scenario.actions.size(); ++action)
      operations.push_back(OperationOf(kAction, {action}));
    operations.push_back(OperationOf(kRead));
  }
  operations.insert(operations.end(), {OperationOf(kReopen), OperationOf(kRead)});
  return {.clients = {operations}};
}

}  // namespace

std::unique_ptr<Trial> StartTrial(const StoreScenario& scenario, const std::string& scratch,
                                  const Run& run, const TrialContext& context) {
  return std::make_unique<StoreTrial>(scenario, scratch, run, context);
}

void SelfTest(const StoreScenario& scenario, const std::string& scratch, const Monitor& monitor) {
  // A driver that does not flush its output is a common mistake, and should not take long to tell.
  constexpr Seconds kLongestSilence{10};
  Workspace workspace(scenario, scratch);
  workspace.Begin({}, monitor);
  const Outset outset = FirstOutset(workspace, faults::kPosix);
  const RecordedLife life = RecordLife(
      workspace, outset, LifeOfSelfTest(scenario),
      {.closes = true, .longest_silence = scenario.programs.timeout.value_or(kLongestSilence)});
  for (const auto& [phase, error] : life.always_refused)
    throw std::runtime_error(fmt::format("with no crash, {} always fails: {}", phase, error));
  const faults::ProcessRecording& recording = life.recording;
  const std::string advice = WhereFilesMustLie(recording);
  try {
    life.model.CheckRecovered(RequireRecovery(workspace, recording.end, "a store that was closed"),
                              recording.journal.next_sequence());
  } catch (const oracle::Violation& violation) {
    throw std::runtime_error(
        fmt::format("with no crash, a copy of the closed store disagrees with the model: {}; {}",
                    violation.what(), advice));
  }
  // Or no crash could take a row, and each campaign would pass.
  const std::shared_ptr<const FirstState> first = workspace.first_state();
  if (RequireRecovery(workspace, first->files, "the files of the set-up") != first->rows)
    throw std::runtime_error("the driver still finds its rows when their files are gone; " +
                             advice);
}

}  // namespace unplug::fuzz::driver
