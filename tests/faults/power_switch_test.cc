// What a power loss leaves of real files is a state that the model allows, and it harms only the
// victims' work. The judge is the ordinary recorder, which reads all files and forgets nothing.
#include "faults/in_place/power_switch.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "faults/model/plan_chooser.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/report/power_losses.h"
#include "tests/support/property.h"

namespace unplug::testing {
namespace {

// Three scripts that run one after the other in the directory `work`. The second is killed.
struct KilledSuite {
  std::string before;
  std::string victim;
  std::string beside;  // a survivor's work while the victim stands, in another directory
};

std::string DrawScript(faults::Random& random, uint64_t steps) {
  constexpr std::array kOnTrees = {"mv d n",
                                   "mv n d",
                                   "mv d/m n",
                                   "mv -T n d/m",
                                   "rm -rf d",
                                   "rm -rf n",
                                   "mkdir -p d/m/deep",
                                   "mv -T d ../neighbour/d",
                                   "mv -T ../neighbour/d d",
                                   "mv a d/m",
                                   "sync . d",
                                   "dd if=b of=big bs=3000 seek=9 conv=notrunc",
                                   "dd if=b of=big bs=3000 seek=20 conv=notrunc oflag=dsync",
                                   "truncate -s 30001 big",
                                   "mv big a"};
  std::string script = ":";
  for (; steps > 0; --steps)
    script += random.OneIn(3)
                  ? fmt::format("; {}", random.Pick(kOnTrees))
                  : fmt::format("; {} {}", UNPLUG_RANDOM_CALLS, random.Below(1'000'000));
  return script;
}

class PowerLossTrial {
 public:
  PowerLossTrial(const KilledSuite& suite, const faults::Profile& profile)
      : suite_(suite), profile_(profile) {
    LayOut();
    faults::Recorder recorder(
        {.exec_context = {root_}, .profile = &profile, .stacks = nullptr, .skips_syncs = true},
        store_);
    const auto run = [&](const std::string& script) {
      const auto process = recorder.Start(faults::Command::Shell("cd work; " + script),
                                          faults::Recorder::Role::kSilent);
      while (!recorder.StatusOf(process)) recorder.Work(std::chrono::milliseconds(100));
      return recorder.journal().next_sequence();
    };
    victims_first_ = run(suite.before);
    run(suite.victim);
    run(suite.beside);
    const faults::Journal journal = recorder.Finish().journal;
    for (const faults::EntryPtr& entry : journal.entries())
      story_ += fmt::format("#{} {}\n", entry->sequence, Describe(*entry, journal.End()));
    disk_ = journal.start();
    journal.Advance(disk_, journal.next_sequence());
  }

  // Runs the suite again under a power switch. Returns the plan of its power loss.
  faults::CrashPlan Strike(faults::Draw draw, bool compacts_always) {
    LayOut();
    faults::CrashPlan plan;
    const std::string script = fmt::format(
        "exec >/dev/null 2>&1; cd {0}/work; {1}; ({2}; echo >../../done; exec sleep 600) & read "
        "line <../../done; {3}; kill -9 $!",
        root_, suite_.before, suite_.victim, suite_.beside);
    faults::PowerSwitch power({.directories = {root_},
                               .profile = &profile_,
                               .draw = draw,
                               .on_plan = [&](const faults::CrashPlan& drawn) { plan = drawn; },
                               .compacts_always = compacts_always},
                              faults::Command::Shell(script));
    while (!power.status()) power.Work(std::chrono::milliseconds(100));
    story_ += fuzz::DescribePowerLoss(power.power_losses().at(0), SIZE_MAX, {});
    EXPECT_EQ(power.power_losses().at(0).spared_because, "");
    return plan;
  }

  // Returns words for how the real files differ from the state that the plan leaves, or nothing.
  std::string Difference(faults::CrashPlan plan) {
    AddForcedLosses(disk_, plan);
    if (!PermitsEach(disk_, plan)) return "the model does not permit the plan";
    const faults::Image wanted = ApplyCrash(disk_, plan).durable();
    const faults::Descriptor root = faults::OpenDirectory(root_);
    if (const std::optional<std::string> difference = FirstDifference(root.get(), wanted))
      return *difference;
    std::map<faults::FileId, faults::Inode> inodes;
    const faults::Image real = ReadDirectory(root.get(), store_, inodes);
    std::map<faults::Inode, faults::Inode> twins;
    return DifferenceInTraits(real, faults::kRootInode, wanted, faults::kRootInode, twins);
  }

  bool HarmsOthers(const faults::CrashPlan& plan) const {
    return std::ranges::any_of(plan.harms, [&](const faults::Harm& harm) {
      const faults::Pending* operation = FindPending(disk_, harm.operation);
      return harm.operation < victims_first_ || operation == nullptr ||
             disk_.durable().Get(operation->entry->inode).label.starts_with("other");
    });
  }
  const faults::DiskState& disk() const { return disk_; }
  const std::string& story() const { return story_; }
  const std::string& root() const { return root_; }

 private:
  void LayOut() const {
    faults::ResetDirectory(root_);
    for (const char* directory : {"/work/d", "/neighbour", "/other"})
      std::filesystem::create_directories(root_ + directory);
    faults::Random random(1);
    for (const auto& [name, length] : std::map<std::string, int>{
             {"a", 5000}, {"b", 8192}, {"d/e", 13'000}, {"big", 99'000}, {"d/untouched", 10}}) {
      std::ofstream file(root_ + "/work/" + name);
      for (int i = 0; i < length; ++i) file << static_cast<char>('a' + random.Below(26));
    }
    mkfifo((scratch_.path() + "/done").c_str(), 0600);
  }

  // `twins` has the real node of each wanted one, so that hard links are compared too.
  static std::string DifferenceInTraits(const faults::Image& real, faults::Inode at,
                                        const faults::Image& wanted, faults::Inode place,
                                        std::map<faults::Inode, faults::Inode>& twins) {
    const faults::Node& node = real.Get(at);
    if (twins.try_emplace(place, at).first->second != at)
      return node.label + " is a copy, and no link";
    if (node.access != wanted.Get(place).access || node.attributes != wanted.Get(place).attributes)
      return node.label + " has another mode, owner or attribute";
    for (const auto& [name, child] : node.entries) {
      std::string difference =
          DifferenceInTraits(real, child, wanted, wanted.Get(place).entries.at(name), twins);
      if (!difference.empty()) return difference;
    }
    return "";
  }

  KilledSuite suite_;
  const faults::Profile& profile_;
  faults::ScratchDirectory scratch_;
  std::string root_ = scratch_.path() + "/root";
  faults::BlockStore store_;
  faults::DiskState disk_{profile_};
  faults::Sequence victims_first_ = 0;
  std::string story_;
};

TEST(PowerSwitch, LeavesAStateThatTheModelAllowsAndHarmsOnlyTheVictims) {
  int harmful = 0;
  ExpectProperty([&] {
    faults::Random random(
        *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>())));
    const faults::Profile& profile =
        random.OneIn(3) ? faults::kPosix : random.Pick(faults::kProfiles);
    KilledSuite suite{DrawScript(random, random.Below(3)), DrawScript(random, random.Between(1, 6)),
                      ":"};
    // Where a file system orders all changes of names, a survivor's would bind the victim's.
    if (profile.reordered_metadata) suite.beside = "echo later >../other/new";
    RC_LOG() << profile.name << '\n' << suite.before << '\n' << suite.victim << '\n';
    PowerLossTrial trial(suite, profile);
    const faults::CrashPlan plan = trial.Strike({random.Next(), random.OneIn(4)}, random.OneIn(2));
    RC_LOG() << trial.story();
    RC_ASSERT(!trial.HarmsOthers(plan));
    RC_ASSERT(trial.Difference(plan) == "");
    harmful += plan.harms.empty() ? 0 : 1;
  });
  EXPECT_GT(harmful, 0);
}

TEST(PowerSwitch, ItsJudgeSeesAnotherStateAndAChangedByte) {
  PowerLossTrial trial({"echo >>b", "echo >>a; chmod 600 b", ":"}, faults::kPosix);
  const faults::CrashPlan plan = trial.Strike({.keeps_nothing = true}, false);
  EXPECT_EQ(trial.Difference(plan), "");
  EXPECT_THAT(trial.Difference({}), ::testing::HasSubstr("5000 bytes, and not 5001"));
  EXPECT_THAT(trial.Difference({.harms = {plan.harms.at(0)}}),
              ::testing::HasSubstr("another mode"));
  EXPECT_TRUE(trial.HarmsOthers(LoseAll(trial.disk(), {faults::Fault::kLose})));
  std::fstream(trial.root() + "/work/big", std::ios::in | std::ios::out) << '!';
  EXPECT_THAT(trial.Difference(plan), ::testing::HasSubstr("other bytes"));
}

}  // namespace
}  // namespace unplug::testing
