#include "cli/arguments.h"

#include <fmt/format.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "faults/system/kernel_disk.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/driver/driver_target.h"
#include "fuzz/targets/process/program/program_target.h"

namespace unplug::cli {

using fuzz::IsGiven;
using fuzz::Option;
using fuzz::SettingOf;

fuzz::OptionList CommonOptions(std::string_view names) {
  using enum Option::Type;
  using enum Option::Trait;
  const fuzz::OptionList all = {
      {"target", kText, "NAME", "What to test", kDecidesRuns},
      {"seed", kText, "SEED", "A number, or any word (default: a fresh one)", kDecidesRuns},
      {"time", kText, "DURATION", "How long to search, such as 90s, 10m or 2h (default: 60s)", 0,
       "", "runs"},
      {"runs", kText, "N", "Search for a number of runs instead", 0, "", "time"},
      {"max-states", kText, "N",
       "The same in crash states (default: 20000 or until the floor; no limit with --time)"},
      {"faults", kNames, "LIST",
       "Faults to use, of lose, tear, truncate, kill, io-error, fsync-error, drop-fsync, chop, "
       "rot, "
       "garbage (default: all; the first six for PostgreSQL, the first four for a driver, and the "
       "first three for a program)",
       kDecidesRuns},
      {"fs", kText, "PROFILE",
       "File system rules: posix, ext4, ext4-writeback, xfs or btrfs (default: posix; each run on "
       "PostgreSQL draws ext4, xfs or btrfs)",
       kDecidesRuns},
      {"keep-going", kSwitch, "", "Search on after a finding"},
      {"no-shrink", kSwitch, "", "Save findings as they are"},
      {"accept", kList, "ID", "List this known finding, and do not fail for it; may be repeated"},
      {"suggest", kSwitch, "", "Find and verify the syncs that would fix a finding"},
      {"confirm", kText, "FS",
       "Try each finding on a real ext4, ext4-writeback, xfs or btrfs image (needs root)"},
      {"shard", kText, "I/N", "Take the Ith of N equal shares; all shards need the same --seed",
       kShown},
      {"resume", kSwitch, "",
       "Go on with the search in --out; flags that are left out are as they were", kNotStored},
      {"trace", kSwitch, "", "Tell the story step by step", kNotStored},
      {"jobs", kText, "N", "Workers, or judges, at a time (default: the usable cores)", kNotStored},
      {"out", kText, "DIR", "Directory for the output files (default: unplug-out)", kNotStored},
      {"json", kSwitch, "", "Print the result as JSON", kNotStored},
      {"verbose", kSwitch, "", "Print whole stacks, and the figures of the search beside a finding",
       kNotStored},
      {"rerun", kSwitch, "",
       "For a case of a program, a driver or PostgreSQL: record and search anew, to test a fix"},
      {"save-state", kText, "DIR", "Write the failing state into this new directory"},
      {"stop-at", kText, "STEP", "Under a debugger, stop at this step of the trace"},
      {"output", kText, "FILE", "Where to write it (default: beside the case)"},
      {"dir", kList, "DIR",
       "Record what happens below it; may be repeated (default: the current directory)"},
      {"keep", kText, "none|random",
       "How much unsynced work outlives a power loss (default: random)"},
      {"hunt", kSwitch, "", "Search for each; exit 0 only if all are found"},
      {"guided", kSwitch, "", "Hunt with libFuzzer, from no corpus", 0, "hunt"}};
  fuzz::OptionList chosen;
  for (const std::string_view name : fuzz::SplitList(names))
    chosen.push_back(all.at(fuzz::Choose("an option", name, all, &Option::name)));
  return chosen;
}

bool IsProgram(const fuzz::TargetKind& kind) { return kind.name == fuzz::kProgramTarget; }

bool HasScenario(const fuzz::TargetKind& kind) {
  return IsProgram(kind) || kind.name == fuzz::driver::kTargetName;
}

fuzz::OptionList CampaignOptionsFor(const fuzz::TargetKind& kind) {
  fuzz::OptionList options = CommonOptions(IsProgram(kind) ? "seed time max-states trace"
                                                           : "seed target time runs no-shrink");
  for (const fuzz::OptionList& more :
       {CommonOptions("faults fs"), kind.options,
        CommonOptions("keep-going accept suggest confirm shard resume jobs out json verbose")})
    options.insert(options.end(), more.begin(), more.end());
  return options;
}

std::string Invocation::program() const { return fuzz::ShellQuote(words.at(0)); }

const fuzz::TargetKind* Invocation::FindTarget(const std::string& name) const {
  const auto found =
      name.empty() ? targets.begin() : std::ranges::find(targets, name, &fuzz::TargetKind::name);
  return found == targets.end() ? nullptr : &*found;
}

size_t UsableCores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
    cores = std::min(cores, (quota + period - 1) / period);
  return std::max<size_t>(cores, 1);
}

std::string RealDirectory(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  if (!error && std::filesystem::is_directory(real)) return real;
  throw BadInput(
      fmt::format("\"{}\" is no directory{}", path, error ? ": " + error.message() : ""));
}

uint64_t SeedOf(const fuzz::Flags& flags) {
  std::random_device device;
  return IsGiven(flags, "seed") ? fuzz::ParseSeed(flags.at("seed"))
                                : std::uniform_int_distribution<uint64_t>()(device);
}

bool KeepsNothing(const fuzz::Flags& flags) {
  return IsGiven(flags, "keep") &&
         fuzz::Choose("--keep", flags.at("keep"), std::array{"none", "random"}) == 0;
}

std::string OutOf(const fuzz::Flags& flags) {
  return IsGiven(flags, "out") ? flags.at("out") : "unplug-out";
}

std::set<std::string> AcceptedIds(const fuzz::Flags& flags) {
  const std::vector<std::string> ids = fuzz::ItemsOf(flags, "accept");
  return {ids.begin(), ids.end()};
}

faults::Shard ShardOf(const fuzz::Flags& flags) {
  constexpr uint64_t kMaxShards = 10'000;
  const std::string shard = SettingOf(flags, "shard");
  if (shard.empty()) return {};
  const size_t slash = shard.find('/');
  if (slash == std::string::npos)
    throw BadInput(fmt::format("--shard takes I/N, such as 2/4, and not \"{}\"", shard));
  const uint64_t count =
      fuzz::ParseCount(shard.substr(slash + 1), "the N of --shard I/N", kMaxShards);
  return {fuzz::ParseCount(shard.substr(0, slash), "the I of --shard I/N", count), count};
}

fuzz::FaultLimits LimitsOf(const fuzz::Flags& flags, fuzz::FaultLimits defaults) {
  if (IsGiven(flags, "fs")) {
    defaults.profile = &fuzz::ParseProfile(flags.at("fs"), "--fs");
    defaults.draws_profile = false;
  }
  if (IsGiven(flags, "faults")) defaults.faults = fuzz::ParseFaults(flags.at("faults"), "--faults");
  return defaults;
}

fuzz::Advice AdviceOf(const fuzz::Flags& flags) {
  if (IsGiven(flags, "confirm"))
    fuzz::Choose("--confirm", flags.at("confirm"), faults::kKernelFilesystems);
  return {IsGiven(flags, "suggest"), SettingOf(flags, "confirm")};
}

fuzz::CampaignOptions SearchOptionsOf(const fuzz::Flags& flags, const fuzz::FaultLimits& defaults,
                                      const std::string& default_time) {
  const auto count = [&](const std::string& name, uint64_t most, uint64_t fallback) {
    return IsGiven(flags, name) ? fuzz::ParseCount(flags.at(name), "--" + name, most) : fallback;
  };
  fuzz::CampaignOptions options{.seed = SeedOf(flags),
                                .runs = count("runs", INT64_MAX, UINT64_MAX),
                                .jobs = count("jobs", fuzz::kMaxJobs, UsableCores()),
                                .keep_going = IsGiven(flags, "keep-going"),
                                .limits = LimitsOf(flags, defaults),
                                .shard = ShardOf(flags),
                                .accepted = AcceptedIds(flags),
                                .most_states = count("max-states", INT64_MAX, UINT64_MAX),
                                .advice = AdviceOf(flags)};
  const std::string time = IsGiven(flags, "time") ? flags.at("time") : default_time;
  if (!IsGiven(flags, "runs") && !time.empty()) options.time = fuzz::ParseDuration(time);
  return options;
}

}  // namespace unplug::cli
