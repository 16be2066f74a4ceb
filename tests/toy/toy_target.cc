// A whole target in one file, as docs/architecture.md explains it: a counter that is kept in a
// file. With it in their list, all of unplug's commands work on it.
#include <fmt/format.h>

#include "cli/commands.h"
#include "fuzz/search/simulated_trial.h"

namespace {

namespace faults = unplug::faults;
namespace fuzz = unplug::fuzz;

// A trial is the target's memory of one run. This one remembers what was promised, and when.
class CounterTrial final : public fuzz::SimulatedTrial {
 public:
  CounterTrial(const fuzz::Run& run, const fuzz::TrialContext& context, bool is_safe)
      : SimulatedTrial(run, context), is_safe_(is_safe) {}

  // Performs one life's operations, on a disk that records them.
  void Live(faults::Machine& machine, const fuzz::Life& life) override {
    faults::Disk& disk = machine.disk;
    // The crash before this life has taken back the promises that came after it.
    promised_.erase(promised_.lower_bound(disk.journal().next_sequence()), promised_.end());
    uint64_t count = CountIn(disk.cache());
    disk.Promise("it has started");
    for (const std::vector<fuzz::Operation>& client : life.clients) {
      for (const fuzz::Operation& operation : client) {
        count += 1 + operation.arguments[0];
        fuzz::Say(context().trace, machine.scheduler, fmt::format("count to {}", count));
        if (!Store(disk, count)) return;
        promised_[disk.Promise(fmt::format("the count is {}", count))] = count;
      }
    }
  }

  // Checks one crash state against the promises that came before its crash.
  fuzz::Verdict CheckState(faults::Machine& machine, const fuzz::CheckedState& state) override {
    const auto next = promised_.lower_bound(state.point);
    const uint64_t least = next == promised_.begin() ? 0 : std::prev(next)->second;
    const uint64_t count = CountIn(machine.disk.cache());
    if (count >= least) return fuzz::Verdict::kWhole;
    if (!state.lied)
      machine.scheduler.Fail({"lost-count", "count",
                              fmt::format("the count is {}, after {} was promised", count, least)});
    return fuzz::Verdict::kLostSuffix;
  }

 private:
  // The count is the length of the file.
  static uint64_t CountIn(const faults::Image& files) {
    const faults::FileContent* file = files.FindFile("count");
    return file == nullptr ? 0 : file->length();
  }

  // Returns whether each call has succeeded.
  bool Store(faults::Disk& disk, uint64_t count) const {
    faults::Inode file{};
    return disk.Open("new", /*create=*/true, file) == 0 && disk.Truncate(file, count) == 0 &&
           disk.Sync(file, "file") == 0 && disk.Rename("new", "count") == 0 &&
           (!is_safe_ || disk.Sync(faults::kRootInode, "directory") == 0);
  }

  const bool is_safe_;
  std::map<faults::Sequence, uint64_t> promised_;
};

class CounterTarget final : public fuzz::Target {
 public:
  explicit CounterTarget(fuzz::Settings settings)
      : Target({.title = "the counter", .operations = {"add"}}), settings_(std::move(settings)) {}

  fuzz::Workload Generate(uint64_t seed, faults::FaultSet /*faults*/) const override {
    faults::Random random(seed);
    fuzz::Workload workload;
    workload.lives.resize(random.Between(1, 2), fuzz::Clients(1));
    for (fuzz::Clients& clients : workload.lives) {
      clients[0].resize(random.Between(5, 20));
      for (fuzz::Operation& operation : clients[0])
        operation.arguments[0] = static_cast<uint32_t>(random.Below(1000));
    }
    return workload;
  }

  std::unique_ptr<fuzz::Trial> Start(const fuzz::Run& run,
                                     const fuzz::TrialContext& context) const override {
    return std::make_unique<CounterTrial>(run, context, fuzz::IsGiven(settings_, "safe"));
  }

  fuzz::Settings SettingsFor(const fuzz::Run& /*run*/) const override { return settings_; }

 private:
  const fuzz::Settings settings_;
};

}  // namespace

int main(int argc, char** argv) {
  const fuzz::TargetKind counter{
      .name = "counter",
      .operations = {"add"},
      .make = [](const fuzz::Settings& settings,
                 const fuzz::TargetContext&) { return std::make_unique<CounterTarget>(settings); },
      .defaults = {{faults::Fault::kLose, faults::Fault::kTear, faults::Fault::kTruncate}},
      .options = {{"safe", fuzz::Option::Type::kSwitch, "", "Sync the directory too",
                   fuzz::Option::kDecidesRuns}},
      .settings_of =
          [](const fuzz::Flags& flags) {
            return fuzz::Settings{{"safe", fuzz::SettingOf(flags, "safe")}};
          }};
  return unplug::cli::Main(argc, argv, {counter});
}
