// A state machine for the disk model: each sector holds its durable content or that of any later
// write, whatever the others hold, and nothing else.
#include <gtest/gtest-spi.h>

#include "tests/support/small_disk.h"
#include "tests/support/state_machine.h"

namespace unplug::testing {
namespace {

constexpr uint32_t kSectors = 4;
// Keeps the number of states small.
constexpr uint32_t kMaxUnsynced = 3;

struct Model {
  void Sync() {
    for (std::string& sector : versions) sector = sector.back();
    unsynced = 0;
  }

  std::array<std::string, kSectors> versions = {"a", "a", "a", "a"};
  uint32_t unsynced = 0;
};

struct System {
  System(faults::Machine& machine, engine::Env& /*env*/)
      : disk(machine.disk, faults::kSectorBytes) {
    disk.Given("f", std::string(kSectors, 'a'));
    disk.Given("g", "");
  }

  void Check(const Model& model) {
    States expected = {"f="};
    for (const std::string& sector : model.versions) {
      for (const std::string& start : std::exchange(expected, {})) {
        for (const char version : sector) expected.insert(start + version);
      }
    }
    disk->journal().Advance(state, disk->journal().next_sequence());
    const auto plans =
        AllPowerLosses(state, {faults::Fault::kLose, faults::Fault::kTear}, 1000).value();
    States seen;
    for (const faults::CrashPlan& plan : plans)
      seen.insert(
          Show(ApplyCrash(state, plan).durable(), faults::kSectorBytes).substr(0, 2 + kSectors));
    RC_ASSERT(seen == expected);
  }

  SmallDisk disk;
  faults::DiskState state{faults::kPosix};
};

using Machine = StateMachine<Model, System>;

Machine::Step Next() {
  const uint32_t choice = Draw(0, 5);
  if (choice >= 3) {
    const std::string path = std::array{"f", "g", "."}.at(choice - 3);
    return {"sync " + path, [=](const Model&, System& system) { system.disk.Sync(path); },
            [=](Model& model) {
              if (path == "f") model.Sync();
            }};
  }
  const uint32_t at = Draw(0, kSectors - 1);
  const std::string data(Draw(1, std::min(2U, kSectors - at)), static_cast<char>(Draw('b', 'z')));
  return {fmt::format("write {} at {}", data, at),
          [=](const Model& model, System& system) {
            if (model.unsynced == kMaxUnsynced) system.disk.Sync("f");
            system.disk.Write("f", at, data);
          },
          [=](Model& model) {
            if (model.unsynced == kMaxUnsynced) model.Sync();
            ++model.unsynced;
            for (size_t i = 0; i < data.size(); ++i) model.versions.at(at + i) += data[i];
          }};
}

TEST(StateMachine, DiskModel) { Machine::Expect({}, Next); }

TEST(StateMachine, AWrongModelFailsWithTheCommandThatRepeatsIt) {
  EXPECT_NONFATAL_FAILURE(
      Machine::Expect({.versions = {"a", "a", "a", "ab"}}, Next),
      " --gtest_filter=StateMachine.AWrongModelFailsWithTheCommandThatRepeatsIt");
}

}  // namespace
}  // namespace unplug::testing
