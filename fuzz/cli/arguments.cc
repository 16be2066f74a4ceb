#include "fuzz/cli/arguments.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "fuzz/cli/cases.h"
#include "fuzz/cli/exit.h"
#include "fuzz/core/stored_files.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/engine/copy_data.h"

namespace unplug::cli {
fuzz::FaultLimits RunFlags::Limits() const {
  fuzz::FaultLimits limits;
  if (!profile.empty()) limits.profile = &fuzz::ParseProfile(profile, "--fs");
  if (!faults.empty()) limits.faults = fuzz::ParseFaults(faults, "--faults");
  return limits;
}

engine::Bug ParseBug(const std::string& name) {
  if (name.empty() || name == "none") return engine::Bug::kNone;
  return engine::kExhibits
      .at(fuzz::Choose("the museum", name, engine::kExhibits, &engine::Exhibit::name))
      .bug;
}

fuzz::Branching ParseBranching(const std::string& word) {
  constexpr std::array kNames = {"auto", "criu", "rerun"};
  return static_cast<fuzz::Branching>(word.empty() ? 0 : fuzz::Choose("--branch", word, kNames));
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

fuzz::CampaignOptions SearchFlags::Options(const std::string& default_time) const {
  fuzz::CampaignOptions options;
  std::random_device device;
  options.seed =
      seed.empty() ? std::uniform_int_distribution<uint64_t>()(device) : fuzz::ParseSeed(seed);
  options.jobs = jobs.empty() ? UsableCores() : fuzz::ParseCount(jobs, "--jobs", fuzz::kMaxJobs);
  if (runs.empty()) options.time = fuzz::ParseDuration(time.empty() ? default_time : time);
  if (!runs.empty()) options.runs = fuzz::ParseCount(runs, "--runs", INT64_MAX);
  return options;
}

fuzz::Settings RunFlags::Settings() const {
  fuzz::Settings settings;
  std::set<fuzz::OperationKind> kinds;
  for (const std::string_view name : fuzz::SplitList(operations)) {
    settings[fuzz::kOperationsSetting] += fmt::format("{} ", name);
    kinds.insert(
        static_cast<fuzz::OperationKind>(fuzz::Choose("--ops", name, fuzz::kOperationNames)));
  }
  const bool loads_file = kinds.contains(fuzz::OperationKind::kCopyFile);
  if (copy_file.empty() && loads_file)
    throw BadInput("--ops copy-file needs a file: add --copy FILE --columns '...'");
  if (!copy_file.empty() && !kinds.empty() && !loads_file &&
      !kinds.contains(fuzz::OperationKind::kCopy)) {
    throw BadInput("--copy would never be loaded: add copy or copy-file to --ops");
  }
  if (ParseBug(bug) != engine::Bug::kNone) settings[fuzz::kBugSetting] = bug;
  if (copy_file.empty()) return settings;
  settings[fuzz::kCopyDataSetting] = fuzz::ReadWholeFile(copy_file, fuzz::UserFile::kMaxBytes);
  settings[fuzz::kColumnsSetting] = columns;
  settings[fuzz::kCopyOptionsSetting] = copy_options;
  return settings;
}

std::string RunFlags::AsWords() const {
  std::string words;
  for (const auto& [flag, value] : {std::pair{"--faults", &faults},
                                    {"--fs", &profile},
                                    {"--ops", &operations},
                                    {"--bug", &bug},
                                    {"--copy", &copy_file},
                                    {"--columns", &columns},
                                    {"--copy-options", &copy_options}}) {
    if (!value->empty()) words += fmt::format(" {} {}", flag, fuzz::ShellQuote(*value));
  }
  return words;
}

}  // namespace unplug::cli
