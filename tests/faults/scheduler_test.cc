#include "faults/sim/scheduler.h"

#include <gtest/gtest.h>

#include <set>

namespace unplug::faults {
namespace {

std::string Interleaving(const Schedule& schedule) {
  FiberPool fibers;
  Scheduler scheduler(fibers, schedule);
  std::string order;
  scheduler.Run([&] {
    for (const char name : {'a', 'b'}) {
      scheduler.Spawn({name}, [&, name] {
        for (int i = 0; i < 2; ++i) {
          scheduler.Step();
          order += name;
        }
      });
    }
  });
  return order;
}

TEST(Scheduler, EachStrategyReachesEveryInterleavingAndRepeatsIt) {
  for (const auto strategy : {Schedule::Strategy::kUniform, Schedule::Strategy::kPriority}) {
    std::set<std::string> orders;
    for (uint64_t seed = 0; seed < 200; ++seed) {
      const Schedule schedule{.strategy = strategy, .seed = seed, .mean_steps_per_switch = 2};
      EXPECT_EQ(Interleaving(schedule), *orders.insert(Interleaving(schedule)).first);
    }
    EXPECT_EQ(orders, (std::set<std::string>{"aabb", "abab", "abba", "baab", "baba", "bbaa"}));
  }
}

class SchedulerTest : public ::testing::Test {
 protected:
  FiberPool fibers_;
  Scheduler scheduler_{fibers_, {.mean_steps_per_switch = 1, .step_budget = 1000}};
};

TEST_F(SchedulerTest, TheClockJumpsWhenAllSleep) {
  constexpr uint64_t kHourUs = 3'600'000'000;
  EXPECT_FALSE(scheduler_.Run([&] { scheduler_.Wait(this, kHourUs); }));
  EXPECT_EQ(scheduler_.now_us(), kHourUs);
}

TEST_F(SchedulerTest, DeadlockFiresAndUnwindsTheTasks) {
  const auto token = std::make_shared<int>();
  const auto failure = scheduler_.Run([&] {
    const std::vector<std::shared_ptr<int>> held = {token};
    scheduler_.Join(scheduler_.Spawn("sleeper", [&] { scheduler_.Wait(this); }));
  });
  EXPECT_EQ(failure.value().kind, "deadlock");
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(SchedulerTest, HangFires) {
  const auto failure = scheduler_.Run([&] {
    for (;;) scheduler_.Step();
  });
  EXPECT_EQ(failure.value().kind, "hang");
}

TEST_F(SchedulerTest, AnUnfairScheduleIsNoHang) {
  Scheduler unfair(fibers_, {.step_budget = 1000});
  bool done = false;
  EXPECT_FALSE(unfair.Run([&] {
    unfair.Spawn("starved", [&] { done = true; });
    while (!done) unfair.Step();
  }));
  EXPECT_TRUE(unfair.overrun());
}

// Returns in how many of 50 schedules, with no other preemption, a rival comes between the two
// halves of a task's work on a page.
int RivalsInBetween(uint32_t aimed_stall_odds, bool lurks) {
  FiberPool fibers;
  int met = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Scheduler scheduler(fibers, {.seed = seed, .aimed_stall_odds = aimed_stall_odds});
    const SharedObject page{SharedObject::Kind::kPage, 1};
    bool is_half_done = false;
    scheduler.Run([&] {
      scheduler.Touch(page, std::source_location::current());
      scheduler.Spawn("rival", [&] {
        if (lurks) scheduler.AwaitAimedStall(1000);
        met += is_half_done ? 1 : 0;
      });
      scheduler.Spawn("worker", [&] {
        if (lurks) scheduler.Wait(&page, 10);
        scheduler.Touch(page, std::source_location::current());
        is_half_done = true;
        scheduler.StepAt(std::source_location::current());
        is_half_done = false;
      });
    });
  }
  return met;
}

TEST(Scheduler, AnAimedStallLetsARivalMeetWorkThatIsHalfDone) {
  EXPECT_EQ(RivalsInBetween(0, /*lurks=*/true), 0);
  EXPECT_GT(RivalsInBetween(1, /*lurks=*/false), 0);
  EXPECT_EQ(RivalsInBetween(1, /*lurks=*/true), 50);
}

TEST_F(SchedulerTest, AssertionFires) {
  const auto failure = scheduler_.Run([] { throw std::logic_error("one is not two"); });
  EXPECT_EQ(failure.value().kind, "assertion");
  EXPECT_EQ(failure.value().message, "main: one is not two");
}

TEST_F(SchedulerTest, EachTaskHasItsOwnExceptionInFlight) {
  std::multiset<std::pair<int, int>> rethrown;
  const auto juggle = [&](int value) {
    try {
      try {
        throw int{value};
      } catch (...) {
        for (int i = 0; i < 10; ++i) scheduler_.Step();
        throw;
      }
    } catch (int caught) {
      rethrown.emplace(value, caught);
    }
  };
  scheduler_.Run([&] {
    for (int value = 0; value < 3; ++value)
      scheduler_.Spawn("juggler", [&, value] { juggle(value); });
  });
  EXPECT_EQ(rethrown, (std::multiset<std::pair<int, int>>{{0, 0}, {1, 1}, {2, 2}}));
}

}  // namespace
}  // namespace unplug::faults
