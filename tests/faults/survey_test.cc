// A survey that says that it was exhaustive has missed no state.
#include "faults/survey.h"

#include <algorithm>

#include "tests/support/property.h"
#include "tests/support/small_disk.h"

namespace unplug::testing {
namespace {

using faults::Fault;

Workload RandomWorkload(uint64_t seed) {
  return [seed](SmallDisk& disk) {
    faults::Random random(seed);
    for (char letter = 'a'; letter < 'f'; ++letter) {
      const std::string path = random.OneIn(2) ? "g" : "f";
      const uint64_t choice = random.Below(6);
      if (choice == 0) disk.Sync(random.OneIn(2) ? path : ".");
      if (choice == 1) disk->Rename(path, path == "f" ? "g" : "f");
      if (choice == 2) disk->Promise("promise");
      if (choice > 2) disk.Write(path, random.Below(3), std::string(random.Between(1, 2), letter));
    }
  };
}

std::string WithPromises(const faults::Journal& journal, const faults::DiskState& left) {
  const auto before = std::span(journal.entries()).first(left.next_sequence());
  return std::to_string(
             std::ranges::count(before, faults::Entry::Kind::kPromise, &faults::Entry::kind)) +
         Show(left.Cached(), faults::kSectorBytes);
}

TEST(SurveyProperty, AnExhaustiveOneHasEachStateOfEachPoint) {
  ExpectProperty([](uint64_t seed) {
    faults::Random random(seed);
    const faults::FaultSet faults = random.Pick(std::array<faults::FaultSet, 3>{
        {{Fault::kLose, Fault::kTear}, {Fault::kTear}, {Fault::kKill}}});
    const faults::Journal journal = Record(random.Pick(faults::kProfiles), RandomWorkload(seed));
    States all;
    faults::DiskState disk = journal.start();
    for (faults::Sequence point = 0; point <= journal.next_sequence(); ++point) {
      journal.Advance(disk, point);
      const std::vector<faults::CrashPlan> plans = AllPowerLosses(disk, faults, SIZE_MAX).value();
      for (const faults::CrashPlan& plan : plans)
        all.insert(WithPromises(journal, Crash(disk, plan)));
    }
    States visited;
    const auto visit = [&](const faults::CrashState& state, const faults::DiskState& before,
                           faults::Sequence) {
      RC_ASSERT(Permits(before, state.plan));
      visited.insert(WithPromises(journal, state.disk));
      return true;
    };
    RC_ASSERT(Survey(journal, faults, random, {visit}).exhaustive());
    RC_ASSERT(visited == all);
  });
}

TEST(Survey, OneThatIsCutShortHasTriedTheLikeliestAndSaysSo) {
  const faults::Journal journal =
      Record(faults::kPosix, [](SmallDisk& disk) { disk.Write("f", 0, std::string(100, 'a')); });
  faults::Random random(1);
  std::vector<std::string> visited;
  const auto visit = [&](const faults::CrashState& state, const faults::DiskState&,
                         faults::Sequence) {
    visited.push_back(Show(state.disk.durable(), faults::kSectorBytes));
    return visited.size() < 4;
  };
  const faults::Coverage coverage = Survey(journal, {Fault::kLose, Fault::kTear}, random, {visit});
  EXPECT_EQ(visited.at(0), "f=");
  EXPECT_FALSE(coverage.exhaustive());
  EXPECT_LT(coverage.likely_plans_tried, coverage.likely_plans);
  EXPECT_NEAR(coverage.log10_plans, 30.4, 0.1);
}

}  // namespace
}  // namespace unplug::testing
