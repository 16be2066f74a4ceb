#include "fuzz/cli/arguments.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <random>

#include "engine/format/file_names.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/streams.h"
#include "fuzz/targets/engine/copy_data.h"

namespace unplug::cli {
namespace {

// The place of `word` among the names.
template <typename Items, typename Name = std::identity>
size_t Choose(std::string_view flag, std::string_view word, const Items& items, Name name = {}) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  const size_t index = std::ranges::find(names, word) - names.begin();
  if (index == names.size())
    throw BadInput(fmt::format("{} does not know \"{}\"; choose from: {}", flag, word,
                               fmt::join(names, ", ")));
  return index;
}

std::vector<std::string_view> SplitList(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    const size_t end = std::min(list.find_first_of(", "), list.size());
    if (end > 0) words.push_back(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return words;
}

constexpr uint64_t kMaxJobs = 1024;

}  // namespace

uint64_t ParseSeed(const std::string& word) {
  const bool hex = word.starts_with("0x") || word.starts_with("0X");
  return format::ParseNameNumber<uint64_t>(std::string_view(word).substr(hex ? 2 : 0),
                                           hex ? 16 : 10)
      .value_or(faults::Hash(word));
}

std::chrono::duration<double> ParseDuration(const std::string& word, std::string_view flag) {
  double number = 0;
  const std::string_view unit =
      std::from_chars(word.data(), word.data() + word.size(), number, std::chars_format::fixed).ptr;
  const std::map<std::string_view, double> seconds = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}};
  if (!(number > 0) || !seconds.contains(unit))
    throw BadInput(
        fmt::format("{} takes a duration such as 90s, 10m or 2h, and not \"{}\"", flag, word));
  return std::chrono::duration<double>(number * seconds.at(unit));
}

uint64_t ParseCount(const std::string& word, std::string_view flag, uint64_t most) {
  const uint64_t count = format::ParseNameNumber<uint64_t>(word, 10).value_or(0);
  if (count == 0 || count > most)
    throw BadInput(
        fmt::format("{} takes a whole number from 1 to {}, and not \"{}\"", flag, most, word));
  return count;
}

std::string ShellQuote(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./,+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

fuzz::FaultLimits RunFlags::Limits() const {
  fuzz::FaultLimits limits;
  if (!profile.empty())
    limits.profile =
        &faults::kProfiles.at(Choose("--fs", profile, faults::kProfiles, &faults::Profile::name));
  const std::vector<std::string_view> names = SplitList(faults);
  if (!names.empty()) limits.faults = {};
  for (const std::string_view name : names)
    limits.faults.Add(faults::kFaults.at(Choose("--faults", name, faults::kFaultNames)));
  return limits;
}

engine::Bug ParseBug(const std::string& name) {
  if (name.empty() || name == "none") return engine::Bug::kNone;
  return engine::kExhibits.at(Choose("the museum", name, engine::kExhibits, &engine::Exhibit::name))
      .bug;
}

fuzz::Branching ParseBranching(const std::string& word) {
  constexpr std::array kNames = {"auto", "criu", "rerun"};
  return static_cast<fuzz::Branching>(word.empty() ? 0 : Choose("--branch", word, kNames));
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
  options.seed = seed.empty() ? std::uniform_int_distribution<uint64_t>()(device) : ParseSeed(seed);
  options.jobs = jobs.empty() ? UsableCores() : ParseCount(jobs, "--jobs", kMaxJobs);
  if (runs.empty()) options.time = ParseDuration(time.empty() ? default_time : time);
  if (!runs.empty()) options.runs = ParseCount(runs, "--runs", INT64_MAX);
  return options;
}

fuzz::Settings RunFlags::Settings() const {
  fuzz::Settings settings;
  std::set<fuzz::OperationKind> kinds;
  for (const std::string_view name : SplitList(operations)) {
    settings[fuzz::kOperationsSetting] += fmt::format("{} ", name);
    kinds.insert(static_cast<fuzz::OperationKind>(Choose("--ops", name, fuzz::kOperationNames)));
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
  settings[fuzz::kCopyDataSetting] = ReadWholeFile(copy_file, fuzz::UserFile::kMaxBytes);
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
    if (!value->empty()) words += fmt::format(" {} {}", flag, ShellQuote(*value));
  }
  return words;
}

}  // namespace unplug::cli
