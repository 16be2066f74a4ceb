#include "fuzz/search/campaign.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>

#include "fuzz/case/case_file.h"
#include "fuzz/search/replay.h"
#include "fuzz/search/run_shrinker.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/simulated_trial.h"
#include "fuzz/search/worker_client.h"
#include "fuzz/targets/engine/engine_target.h"
#include "fuzz/workload/workload.h"
#include "tests/support/property.h"

namespace unplug::fuzz {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A target that is not the engine: it makes a file, and promises that the file is there.
class ToyTarget : public Target {
 public:
  using Work = std::function<void(faults::Disk&, const Run&)>;
  explicit ToyTarget(Work before_promise)
      : Target({.operations = {"step"}, .probes = {"never"}}),
        before_promise_(std::move(before_promise)) {}

  Workload Generate(uint64_t /*seed*/, faults::FaultSet /*faults*/) const override {
    return {{}, {Clients()}};
  }
  std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const override {
    return std::make_unique<ToyTrial>(before_promise_, run, context);
  }

 protected:
  class ToyTrial : public SimulatedTrial {
   public:
    ToyTrial(const Work& work, const Run& run, const TrialContext& context)
        : SimulatedTrial(run, context), work_(work), run_(run) {}
    void Live(faults::Machine& machine, const Life& /*life*/) override {
      faults::Inode inode{};
      for (const char* name : {"f", "g"}) machine.disk.Open(name, true, inode);
      work_(machine.disk, run_);
      promised_at_ = machine.disk.Promise("f exists");
    }
    Verdict CheckState(faults::Machine& machine, const CheckedState& state) override {
      if (state.point > promised_at_ && !machine.disk.cache().Resolve("f"))
        machine.scheduler.Fail({"lost", "f", "f is gone"});
      return Verdict::kWhole;
    }

   private:
    const Work& work_;
    const Run& run_;
    faults::Sequence promised_at_ = 0;
  };

  Work before_promise_;
};

void SyncDirectory(faults::Disk& disk, const Run& /*run*/) {
  disk.Sync(faults::kRootInode, "directory");
}

Summary RunToy(const ToyTarget::Work& work, size_t jobs = 2, bool keep_going = false) {
  return RunCampaign(ToyTarget(work), {.seed = 1,
                                       .runs = 300,
                                       .jobs = jobs,
                                       .keep_going = keep_going,
                                       .limits = {{faults::Fault::kLose}}});
}

TEST(Campaign, ASafeTargetPassesAndItsUnusedProbeIsListed) {
  const Summary summary = RunToy(SyncDirectory);
  EXPECT_TRUE(summary.findings.empty());
  EXPECT_EQ(summary.runs, 300);
  EXPECT_THAT(summary.ProbesNeverHit(), ::testing::Contains("never"));
}

TEST(Campaign, AFindingNamesWhatWasLostAndWhereThatCanHappen) {
  const Summary summary = RunToy([](faults::Disk& disk, const fuzz::Run&) {
    disk.Sync(disk.cache().Resolve("f").value(), "file");
  });
  const Finding& finding = summary.findings.at(0).smallest;
  EXPECT_THAT(finding.story.at(0), HasSubstr("the power fails"));
  EXPECT_THAT(finding.story.at(1), HasSubstr("create f: lost"));
  EXPECT_THAT(finding.filesystems, ElementsAre("posix"));
  ASSERT_EQ(finding.calls.size(), 2);
  EXPECT_EQ(finding.calls[0].call, "create");
  EXPECT_EQ(finding.calls[1].fate, "promised all the same");
}

TEST(Advice, NamesTheMissingSyncOfASimulatedTargetAndVerifiesIt) {
  const ToyTarget target([](faults::Disk&, const fuzz::Run&) {});
  Finding finding = RunCampaign(target, {.seed = 1, .runs = 50, .limits = {{faults::Fault::kLose}}})
                        .findings.at(0)
                        .smallest;
  AddAdvice(target, {.suggest = true}, faults::kHonestFaults, [] { return false; }, finding);
  EXPECT_THAT(finding.fix.value().steps,
              ElementsAre(HasSubstr("fsync the directory . before the promise \"f exists\"")));
  EXPECT_TRUE(finding.fix.value().verified);
}

// As a standby does, it has a second disk. There it syncs the file, and not its name.
class TargetWithTwoDisks final : public ToyTarget {
 public:
  TargetWithTwoDisks()
      : ToyTarget([](faults::Disk& disk, const fuzz::Run&) {
          disk.Sync(disk.cache().Resolve("f").value(), "file");
        }) {}
  std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const override {
    return std::make_unique<TwoDisks>(before_promise_, run, context);
  }

 private:
  struct TwoDisks final : SimulatedTrial {
    TwoDisks(const Work& work, const Run& run, const TrialContext& context)
        : SimulatedTrial(run, context), copy(work, run, context) {}
    void Live(faults::Machine& machine, const Life& life) override {
      const auto recording = std::make_shared<Recording>(
          *copy.Record({faults::DiskState(machine.disk.journal().start().profile())}, life));
      recording->disk_name = "copy";
      try {
        for (int occasion = 0; occasion < 3; ++occasion) context().crash_other_disk(recording);
      } catch (const faults::Cancelled&) {
        machine.scheduler.Fail({});
      }
    }
    Verdict CheckState(faults::Machine& /*machine*/, const CheckedState& /*state*/) override {
      return Verdict::kWhole;
    }

    ToyTrial copy;
  };
};

TEST(Campaign, ACrashOfTheOtherDiskIsPlannedShrunkAndTriedOnEachProfile) {
  const TargetWithTwoDisks target;
  const Finding found =
      RunCampaign(target, {.seed = 1, .runs = 50, .limits = {{faults::Fault::kLose}}})
          .findings.at(0)
          .smallest;
  const Finding small = Shrink(target, found, UsualShrinkBudget()).findings.at(0);
  EXPECT_THAT(small.filesystems, ElementsAre("posix"));
  EXPECT_THAT(small.story.at(0), HasSubstr("on the copy, the power fails"));
  const Case saved = CaseOf(target, small);
  ASSERT_EQ(saved.run.lives.at(0).other_disk_crashes.value().size(), 1);
  EXPECT_EQ(saved.run.lives[0].other_disk_crashes.value()[0].plan.harms.size(), 1);
  const RunResult again = WorkerClient(target).Perform(saved.run);
  EXPECT_EQ(again.findings.at(0).id(), found.id());
  EXPECT_EQ(again.tally.crash_states, 1);
}

TEST(Campaign, TheLowestFailingRunIsReportedWhateverTheJobs) {
  const auto sometimes_unsafe = [](faults::Disk& disk, const fuzz::Run& run) {
    if (run.seed != SeedOfRun(1, 40) && run.seed != SeedOfRun(1, 41)) SyncDirectory(disk, run);
  };
  const Summary alone = RunToy(sometimes_unsafe, 1);
  const Summary together = RunToy(sometimes_unsafe, 4);
  EXPECT_EQ(together.findings.at(0).smallest.seed, SeedOfRun(1, 40));
  EXPECT_EQ(together.runs, 41);
  EXPECT_EQ(together.digest, alone.digest);
  EXPECT_EQ(RunToy(sometimes_unsafe, 2, true).findings.at(0).count, 2);
}

TEST(Campaign, NondeterminismFires) {
  int calls = 0;
  const Summary summary = RunToy([&](faults::Disk& disk, const fuzz::Run& run) {
    disk.MakeDirectory(std::to_string(++calls));
    SyncDirectory(disk, run);
  });
  EXPECT_EQ(summary.findings.at(0).smallest.failure.kind, "nondeterminism");
}

TEST(Campaign, SanitizerFiresWithItsSeedAndTheCampaignGoesOn) {
#if !__has_feature(address_sanitizer)
  GTEST_SKIP() << "this build has no AddressSanitizer";
#endif
  const auto overflow = [](faults::Disk& disk, const fuzz::Run& run) {
    SyncDirectory(disk, run);
    if (run.seed != SeedOfRun(1, 7)) return;
    const std::vector<char> bytes(run.lives.size());
    const volatile char* past_the_end = bytes.data() + bytes.size();
    static_cast<void>(*past_the_end);
  };
  const Summary summary = RunToy(overflow, 2, true);
  EXPECT_EQ(summary.runs, 300);
  EXPECT_EQ(summary.findings.at(0).smallest.failure.kind, "sanitizer");
  EXPECT_EQ(summary.findings.at(0).smallest.seed, SeedOfRun(1, 7));
}

TEST(Campaign, AWorkerThatStandsStillIsAHangWithItsSeed) {
  const ToyTarget target([](faults::Disk& disk, const fuzz::Run& run) {
    SyncDirectory(disk, run);
    if (run.seed == SeedOfRun(1, 2)) std::raise(SIGSTOP);
  });
  const Summary summary = RunCampaign(target, {.seed = 1,
                                               .runs = 5,
                                               .keep_going = true,
                                               .limits = {{faults::Fault::kLose}},
                                               .stuck_after = std::chrono::seconds(2)});
  EXPECT_EQ(summary.runs, 5);
  EXPECT_EQ(summary.findings.at(0).smallest.failure.kind, "hang");
  EXPECT_EQ(summary.findings.at(0).seed, SeedOfRun(1, 2));
}

TEST(Campaign, ShardsHaveEachRunOnce) {
  testing::ExpectProperty([](uint8_t runs, uint8_t more_shards) {
    std::multiset<uint64_t> indexes;
    for (faults::Shard shard{1, more_shards + 1U}; shard.number <= shard.count; ++shard.number) {
      for (uint64_t own = 0; own < shard.ShareOf(runs); ++own) indexes.insert(shard.IndexOf(own));
    }
    RC_ASSERT(indexes.size() == runs);
    for (uint64_t index = 0; index < runs; ++index) RC_ASSERT(indexes.contains(index));
  });
}

TEST(Shrinker, KeepsOnlyWhatAnAbortNeeds) {
  const ToyTarget target([](faults::Disk& disk, const fuzz::Run& run) {
    SyncDirectory(disk, run);
    for (const std::vector<Operation>& client : run.lives[0].clients) {
      if (std::ranges::any_of(
              client, [](const Operation& operation) { return operation.arguments[0] >= 10; }))
        std::abort();
    }
  });
  const fuzz::Run run{
      .seed = 1, .lives = {{.clients = {{{0, {1}}, {0, {2}}}, {{0, {3}}, {0, {80}}, {0, {4}}}}}}};
  WorkerClient client(target);
  const RunResult small = Shrink(target, client.Perform(run).findings.at(0),
                                 [](const ShrinkProgress&) { return true; });
  EXPECT_EQ(small.findings.at(0).failure.kind, "sanitizer");
  EXPECT_THAT(small.findings.at(0).run,
              ::testing::ContainsRegex("longest [0-9]+\n  client\n    do step 10 0 0 0\nend"));
}

TEST(Shrinker, KeepsAFaultThatOnlyTheTargetLooksAt) {
  const ToyTarget target([](faults::Disk& disk, const fuzz::Run& run) {
    SyncDirectory(disk, run);
    if (run.faults.Has(faults::Fault::kTear)) throw std::runtime_error("its own disk is torn");
  });
  WorkerClient client(target);
  const fuzz::Run run{.seed = 1, .faults = {faults::Fault::kTear}, .lives = {{.clients = {{{}}}}}};
  const RunResult small = Shrink(target, client.Perform(run).findings.at(0),
                                 [](const ShrinkProgress&) { return true; });
  const RunResult again = client.Perform(client.RunOf(small.findings.at(0)));
  EXPECT_TRUE(again.finding());
  EXPECT_EQ(again.digest, small.digest);
}

TEST(Shrinker, KeepsOnlyWhatAHangNeeds) {
  const ToyTarget target([](faults::Disk& disk, const fuzz::Run& run) {
    const auto loops = [](const Operation& operation) { return operation.arguments[3] == 7; };
    while (std::ranges::any_of(run.lives[0].clients, [&](const auto& client) {
      return std::ranges::any_of(client, loops);
    }))
      disk.Size(faults::kRootInode);
    SyncDirectory(disk, run);
  });
  const fuzz::Run run{.seed = 1, .lives = {{.clients = {{{}, {0, {0, 0, 0, 7}}}, {{}}}}}};
  const Finding found = WorkerClient(target).Perform(run).findings.at(0);
  const Finding small = Shrink(target, found, [](const ShrinkProgress& so_far) {
                          return so_far.operations > 1;
                        }).findings.at(0);
  EXPECT_EQ(small.failure.kind, "hang");
  EXPECT_EQ(small.operations, 1);
}

TEST(CaseFile, AnyRunAndAnyBytesComeBackAsTheyWere) {
  const EngineTarget target({});
  testing::ExpectProperty([&](uint64_t seed, const std::string& bytes) {
    const Case saved{GenerateRun(target, seed, {}), {{"data", bytes}}, "kind", bytes, seed};
    const std::string text = FormatCase(saved, target.info().operations);
    const Case parsed = ParseCase(text, target.info().operations);
    target.Validate(parsed.run);
    RC_ASSERT(parsed.settings.at("data") == bytes);
    RC_ASSERT(FormatCase(parsed, target.info().operations) == text);
  });
}

// The kind of the first finding. In this process, so that LeakSanitizer sees the unwinding.
std::string Hunt(engine::Bug bug, uint64_t runs, const FaultLimits& limits = {}) {
  const EngineTarget target({.bug = bug});
  RunContext context;
  for (uint64_t index = 0; index < runs; ++index) {
    const RunResult result =
        Perform(target, GenerateRun(target, SeedOfRun(1, index), limits), context);
    if (!result.error.empty()) return result.error;
    if (result.finding()) return result.finding()->failure.kind;
  }
  return "none";
}

TEST(Canary, CommitBeforeFlushLosesACommit) {
  EXPECT_EQ(Hunt(engine::Bug::kCommitBeforeFlush, 50), "lost-commit");
}
TEST(Canary, PageBeforeWalBreaksTheWalRule) {
  EXPECT_EQ(Hunt(engine::Bug::kPageBeforeWal, 50), "wal-rule");
}
TEST(Canary, APageWithNoImageBreaksTheWalRule) {
  EXPECT_EQ(Hunt(engine::Bug::kNoPageImage, 50), "wal-rule");
  EXPECT_EQ(Hunt(engine::Bug::kNoMapImage, 50), "wal-rule");
}
TEST(Canary, RecoveryFailedFiresWhenRedoReadsATornPage) {
  EXPECT_EQ(Hunt(engine::Bug::kTornPageRead, 50), "recovery-failed");
}

TEST(EngineSearch, FindsNothingOnAnyProfile) {
  for (const faults::Profile& profile : faults::kProfiles) {
    EXPECT_EQ(Hunt(engine::Bug::kNone, 8, {.profile = &profile}), "none") << profile.name;
  }
}

TEST(EngineSearch, GeneratedRunsKeepToTheirLimits) {
  const faults::FaultSet allowed = {faults::Fault::kLose, faults::Fault::kTear};
  const EngineTarget target({.operations = {OperationKind::kCopy, OperationKind::kVacuum}});
  std::set<size_t> client_counts;
  std::set<std::string_view> kinds;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const fuzz::Run run = GenerateRun(target, seed, {allowed});
    EXPECT_EQ(run.faults & allowed, run.faults);
    EXPECT_TRUE(DatabaseOptionsFor(run.knobs).wal.page_images ||
                !run.faults.Has(faults::Fault::kTear));
    for (const Life& life : run.lives) {
      EXPECT_TRUE(life.injections.empty());
      client_counts.insert(life.clients.size());
      for (const Operation& operation : life.clients[0])
        kinds.insert(kOperationNames.at(operation.kind));
    }
  }
  EXPECT_THAT(kinds, ElementsAre("copy", "vacuum"));
  EXPECT_EQ(*client_counts.begin(), 2);
  EXPECT_EQ(*client_counts.rbegin(), 16);
}

}  // namespace
}  // namespace unplug::fuzz
