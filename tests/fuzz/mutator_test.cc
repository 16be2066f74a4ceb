#include "fuzz/libfuzzer/mutator.h"

#include <gmock/gmock.h>

#include "fuzz/case/case_file.h"
#include "fuzz/search/runner.h"
#include "fuzz/targets/engine/engine_target.h"
#include "tests/support/property.h"

namespace unplug::fuzz {
namespace {

using faults::Fault;

TEST(Mutator, RunsFromAnyCorpusStayValidAndWithinTheLimits) {
  const EngineTarget unlimited({});
  const EngineTarget target({.operations = {OperationKind::kInsert, OperationKind::kVacuum}});
  const FaultLimits limits{{Fault::kLose, Fault::kFsyncError}, faults::FindProfile("xfs")};
  const Mutator mutator(target, limits);
  testing::ExpectProperty([&](uint64_t seed) {
    fuzz::Run run = mutator.Admit(GenerateRun(unlimited, seed, {})).value();
    run = mutator.CrossOver(mutator.Mutate(run, seed), run, seed);
    target.Validate(run);
    RC_ASSERT(run.profile == limits.profile && (run.faults & limits.faults) == run.faults);
    for (const Life& life : run.lives) {
      RC_ASSERT((life.planned_faults() & limits.faults) == life.planned_faults());
      for (const std::vector<Operation>& client : life.clients) {
        for (const Operation& operation : client) RC_ASSERT(target.Generates(operation));
      }
    }
  });
}

TEST(Mutator, LeavesTheLivesBeforeTheNewOneAsTheyAre) {
  const EngineTarget target({});
  const Mutator mutator(target, {});
  fuzz::Run run = mutator.Fresh(5);
  run.lives.assign(2, Life(run.lives[0]));
  int kept = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const fuzz::Run mutant = mutator.Mutate(run, seed, /*new_life=*/1);
    // One that starts afresh has nothing of the run.
    if (mutant.lives[0].schedule.seed != run.lives[0].schedule.seed) continue;
    ++kept;
    EXPECT_EQ(mutant.lives[0].seed, run.lives[0].seed);
    EXPECT_EQ(mutant.lives[0].operation_count(), run.lives[0].operation_count());
    EXPECT_NE(mutant.lives.at(1).seed, run.lives[1].seed);
  }
  EXPECT_GT(kept, 10);
}

TEST(Mutator, MostlyKeepsThePartsOfARunAndChangesEachKindOfThem) {
  const EngineTarget target({});
  const Mutator mutator(target, {});
  const fuzz::Run run = mutator.Fresh(5);
  std::set<std::string> changed;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const fuzz::Run mutant = mutator.Mutate(run, seed);
    // One that starts afresh has none of the first life's schedule.
    if (mutant.lives[0].schedule.seed != run.lives[0].schedule.seed) continue;
    if (mutant.knobs != run.knobs) changed.insert("knobs");
    if (mutant.faults != run.faults) changed.insert("faults");
    if (mutant.lives.size() != run.lives.size()) changed.insert("lives");
    if (mutant.lives[0].operation_count() != run.lives[0].operation_count())
      changed.insert("operations");
  }
  EXPECT_THAT(changed, ::testing::ElementsAre("faults", "knobs", "lives", "operations"));
}

TEST(Situations, FaultsMeetOperationsInEveryPhase) {
  const EngineTarget target({});
  RunContext context;
  std::set<Situation::Phase> phases;
  std::set<std::optional<uint32_t>> operations;
  const auto note = [&](const Situation& situation) {
    EXPECT_EQ(situation.fault, Fault::kLose);
    phases.insert(situation.phase);
    operations.insert(situation.operation);
  };
  for (uint64_t seed = 0; seed < 12; ++seed)
    Perform(target, GenerateRun(target, seed, {{Fault::kLose}}), context,
            {.observer = {.on_situation = note}});
  EXPECT_EQ(phases.size(), Situation::kPhases);
  EXPECT_GT(operations.size(), kOperationNames.size() / 2);
}

}  // namespace
}  // namespace unplug::fuzz
