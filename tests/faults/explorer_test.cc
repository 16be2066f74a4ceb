// A ranked search that says that it was exhaustive has missed no state.
#include "faults/model/explorer.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "faults/model/plan_chooser.h"
#include "tests/support/property.h"
#include "tests/support/small_disk.h"

namespace unplug::testing {
namespace {

using faults::Fault;

Workload RandomCalls(uint64_t seed) {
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

TEST(ExplorerProperty, AnExhaustiveOneHasEachStateOfEachPoint) {
  ExpectProperty([](uint64_t seed) {
    faults::Random random(seed);
    const faults::FaultSet faults = random.Pick(std::array<faults::FaultSet, 3>{
        {{Fault::kLose, Fault::kTear}, {Fault::kTear}, {Fault::kKill}}});
    const faults::Journal journal = Record(random.Pick(faults::kProfiles), RandomCalls(seed));
    States all;
    faults::DiskState disk = journal.start();
    for (faults::Sequence point = 0; point <= journal.next_sequence(); ++point) {
      journal.Advance(disk, point);
      const std::vector<faults::CrashPlan> plans = AllPowerLosses(disk, faults, SIZE_MAX).value();
      for (const faults::CrashPlan& plan : plans)
        all.insert(WithPromises(journal, ApplyCrash(disk, plan)));
    }
    States visited;
    const auto visit = [&](const faults::CrashState& state, const faults::CrashWalk& walk) {
      RC_ASSERT(Permits(walk.disk(), state.plan));
      visited.insert(WithPromises(journal, state.disk));
      return true;
    };
    faults::Explorer explorer(std::make_shared<faults::Journal>(journal), {faults, seed});
    explorer.VisitFloor({visit});
    explorer.VisitRest({visit});
    RC_ASSERT(explorer.coverage().exhaustive());
    RC_ASSERT(visited == all);
  });
}

// The states of the floor, in their order.
std::vector<std::string> FloorStates(const faults::Journal& journal,
                                     const faults::ExploreOptions& options) {
  std::vector<std::string> visited;
  faults::Explorer(std::make_shared<faults::Journal>(journal), options)
      .VisitFloor({[&](const faults::CrashState& state, const faults::CrashWalk&) {
        visited.push_back(WithPromises(journal, state.disk));
        return true;
      }});
  return visited;
}

TEST(ExplorerProperty, TheFloorHasEachPointWithAllLost) {
  ExpectProperty([](uint64_t seed) {
    faults::Random random(seed);
    const faults::Journal journal = Record(random.Pick(faults::kProfiles), RandomCalls(seed));
    const std::vector<std::string> floor = FloorStates(journal, {{Fault::kLose}, seed});
    faults::DiskState disk = journal.start();
    for (faults::Sequence point = 0; point <= journal.next_sequence(); ++point) {
      journal.Advance(disk, point);
      RC_ASSERT(
          std::ranges::count(
              floor, WithPromises(journal, ApplyCrash(disk, LoseAll(disk, {Fault::kLose})))) == 1);
    }
  });
}

TEST(ExplorerProperty, TheShardsFloorsTogetherAreTheWholeFloor) {
  ExpectProperty([](uint64_t seed) {
    const faults::Journal journal = Record(faults::kPosix, RandomCalls(seed));
    faults::ExploreOptions options{{Fault::kLose, Fault::kTear}, seed};
    const std::vector<std::string> whole = FloorStates(journal, options);
    States together;
    for (options.shard = {1, 3}; options.shard.number <= 3; ++options.shard.number) {
      for (const std::string& state : FloorStates(journal, options)) together.insert(state);
    }
    RC_ASSERT(together == States(whole.begin(), whole.end()));
  });
}

TEST(Explorer, TheFloorHarmsAndKeepsOneOperationOfEachPlace) {
  const faults::Journal journal = Record(faults::kPosix, [](SmallDisk& disk) {
    disk.Given("f", "aaaa");
    disk.Write("f", 0, "b");
    disk.Write("f", 1, "c");
    disk.Write("f", 2, "dd");
  });
  const std::vector<std::string> floor = FloorStates(
      journal, {{Fault::kLose, Fault::kTear}, 1, 3, faults::kNever, {[](faults::Sequence entry) {
                  return entry;
                }}});
  EXPECT_THAT(floor, ::testing::IsSupersetOf({"0f=aaaa", "0f=acdd", "0f=badd", "0f=bcaa", "0f=baaa",
                                              "0f=acaa", "0f=aadd"}));
  EXPECT_THAT(floor, ::testing::Contains(::testing::AnyOf("0f=bcda", "0f=bcad")));
}

TEST(Explorer, TheOrderDependsOnTheSeedAndSpansTheRun) {
  const faults::Journal journal = Record(faults::kPosix, [](SmallDisk& disk) {
    for (int count = 0; count < 400; ++count) {
      disk.Write("f", 0, "a");
      disk.Sync("f");
      disk->Promise("written");
    }
  });
  const auto promises_in_first_states = [&](uint64_t seed) {
    std::vector<int> counts;
    for (const std::string& state : FloorStates(journal, {{Fault::kLose}, seed}))
      counts.push_back(std::stoi(state));
    return std::vector<int>(counts.begin() + 2, counts.begin() + 32);
  };
  const std::vector<int> first = promises_in_first_states(1);
  EXPECT_NE(first, promises_in_first_states(2));
  EXPECT_LT(std::ranges::min(first), 100);
  EXPECT_GT(std::ranges::max(first), 300);
}

// Many pending operations are set aside during a sync, and few are not.
TEST(DiskStateProperty, ABacklogOfAnotherFileChangesNothingThatASyncDoes) {
  ExpectProperty([](uint64_t seed) {
    const faults::Profile& profile = faults::Random(seed).Pick(faults::kProfiles);
    const auto history = [&](bool has_backlog) {
      const faults::Journal journal = Record(profile, [&](SmallDisk& disk) {
        disk.Given("backlog", "a");
        for (uint64_t round = 0; round < 12; ++round) {
          for (int count = 0; count < (round == 0 ? 150 : 2); ++count) {
            if (has_backlog) disk.Write("backlog", 0, "a");
            if (!has_backlog) disk->Promise("in its place");
          }
          RandomCalls(faults::Mix(seed, round))(disk);
        }
      });
      std::string text;
      faults::DiskState disk = journal.start();
      for (const faults::EntryPtr& entry : journal.entries()) {
        disk.Apply(entry);
        if (entry->kind != faults::Entry::Kind::kSync) continue;
        text += Show(disk.durable(), faults::kSectorBytes);
        for (const faults::Pending& operation : disk.pending()) {
          if (disk.durable().Get(operation.entry->inode).label != "backlog")
            text += fmt::format(" {}:{}:{}", operation.entry->sequence,
                                static_cast<int>(operation.hold), operation.length_settled);
        }
      }
      return text;
    };
    RC_ASSERT(history(true) == history(false));
  });
}

// Returns the points of the floor's states in their order, without the two at the end.
std::vector<faults::Sequence> FloorPoints(const faults::Journal& journal,
                                          const faults::ExploreOptions& options) {
  std::vector<faults::Sequence> points;
  faults::Explorer(std::make_shared<faults::Journal>(journal), options)
      .VisitFloor({[&](const faults::CrashState& state, const faults::CrashWalk&) {
        if (state.point() < journal.next_sequence()) points.push_back(state.point());
        return true;
      }});
  return points;
}

TEST(Explorer, TheOneCommitThatSkipsItsSyncComesFirst) {
  faults::Sequence odd_promise = 0;
  const faults::Journal journal = Record(faults::kPosix, [&](SmallDisk& disk) {
    disk.Given("f", "a");
    for (int count = 0; count < 500; ++count) {
      disk.Write("f", 0, count % 2 == 0 ? "b" : "c");
      if (count != 321) disk.Sync("f");
      const faults::Sequence promise = disk->Promise("written");
      if (count == 321) odd_promise = promise;
    }
  });
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    const std::vector<faults::Sequence> points = FloorPoints(journal, {{Fault::kLose}, seed});
    EXPECT_THAT(std::span(points).first(4), ::testing::Contains(odd_promise + 2));
  }
}

TEST(Explorer, WorkComesBeforeAStartUpOfManyPlaces) {
  faults::Sequence work_start = 0;
  const faults::Journal journal = Record(faults::kPosix, [&](SmallDisk& disk) {
    for (int count = 0; count < 110; ++count) {
      if (count == 100) work_start = disk->journal().next_sequence();
      disk.Write("f", count, "a");
      disk.Sync("f");
      if (count >= 100) disk->Promise("written");
    }
  });
  const faults::Places places{.place_of = [](faults::Sequence entry) { return entry; },
                              .work_start = work_start};
  const std::vector<faults::Sequence> points =
      FloorPoints(journal, {.faults = {Fault::kLose}, .places = places});
  EXPECT_GE(std::ranges::min(std::span(points).first(6)), work_start);
  EXPECT_LT(std::ranges::min(std::span(points).first(40)), work_start);
}

TEST(Likeness, EachGroupComesOnceBeforeAnyComesAgain) {
  std::vector<faults::Likeness> crashes(50, {.group = 1});
  crashes.insert(crashes.end(), 5, {.group = 2});
  crashes.push_back({.group = 3, .is_only_posix = true});
  crashes.push_back({.group = 4});
  faults::Random random(1);
  std::vector<uint64_t> groups;
  for (const size_t index : OrderByLikeness(crashes, random))
    groups.push_back(crashes[index].group);
  EXPECT_EQ(groups.size(), crashes.size());
  groups.resize(6);
  EXPECT_THAT(groups, ::testing::ElementsAre(4, 2, 1, 3, 2, 1));
}

TEST(Likeness, ABusyFileDrownsOutNoOther) {
  std::vector<faults::Likeness> crashes = {{.group = 0, .lane = 1}};
  for (uint64_t group = 1; group < 100; ++group) crashes.push_back({.group = group, .lane = 2});
  faults::Random random(1);
  const std::vector<size_t> order = OrderByLikeness(crashes, random);
  EXPECT_THAT(std::span(order).first(2), ::testing::Contains(0));
}

TEST(Explorer, OneThatIsCutShortHasTriedTheLikeliestAndSaysSo) {
  const faults::Journal journal =
      Record(faults::kPosix, [](SmallDisk& disk) { disk.Write("f", 0, std::string(100, 'a')); });
  std::vector<std::string> visited;
  const auto visit = [&](const faults::CrashState& state, const faults::CrashWalk&) {
    visited.push_back(Show(state.disk.durable(), faults::kSectorBytes));
    return visited.size() < 3;
  };
  faults::Explorer explorer(std::make_shared<faults::Journal>(journal),
                            {{Fault::kLose, Fault::kTear}});
  explorer.VisitFloor({visit});
  const faults::Coverage coverage = explorer.coverage();
  EXPECT_LT(explorer.floor_visited(), explorer.floor_size());
  EXPECT_EQ(visited.at(0), "f=");
  EXPECT_FALSE(coverage.exhaustive());
  EXPECT_LT(coverage.likely_plans_tried, coverage.likely_plans);
  EXPECT_NEAR(coverage.log10_plans, 30.4, 0.1);
}

}  // namespace
}  // namespace unplug::testing
