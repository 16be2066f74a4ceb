#include "fuzz/cli/search_commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "faults/real_directory.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/progress.h"
#include "fuzz/cli/streams.h"
#include "fuzz/core/json.h"
#include "fuzz/core/performer.h"
#include "fuzz/core/replay.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

Exit Conclude(fuzz::Summary& summary, const std::string& program, bool json) {
  summary.program = ShellQuote(program);
  summary.interrupted = Interrupted();
  fmt::print("{}", json ? fuzz::SummaryJson(summary) : fuzz::FormatSummary(summary, WantsColour()));
  std::fflush(stdout);
  if (summary.interrupted) return Exit::kInterrupted;
  if (!summary.findings.empty()) return Exit::kFinding;
  return summary.tally.crash_states > 0 ? Exit::kClean : Exit::kNoVerdict;
}

// Hashing a missing file's name, a finding's id or a mistyped seed would quietly replay some other
// run, and report a pass.
bool NamesACase(const std::string& word) {
  const bool was_hashed = ParseSeed(word) == faults::Hash(word);
  const bool like_an_id = word.size() > 5 && word[word.size() - 5] == '-';
  if (was_hashed && (word.starts_with("0x") || like_an_id) && !fs::exists(word)) {
    throw BadInput(fmt::format(
        "\"{}\" is no seed and no case file; use the replay command that the finding printed",
        word));
  }
  return word.find_first_of("/.") != std::string::npos || fs::is_regular_file(word);
}

fuzz::RunResult ReplayAndTell(const std::string& path, const LoadedCase& loaded,
                              const fuzz::Audience& audience) {
  const fuzz::Replayed replayed = fuzz::ReplayCase(loaded.target, loaded.saved, audience);
  if (replayed.searched > 0) {
    fmt::print(stderr,
               "{}: the engine no longer does what the case recorded, so {} nearby schedules and "
               "sets of crash points were searched\n",
               path, replayed.searched);
  } else if (replayed.drifted) {
    fmt::print(
        stderr,
        "{}: the engine no longer does just what the case recorded, but the case still fails\n",
        path);
  }
  return replayed.result;
}

std::function<void(const faults::Image&)> StateSaver(const std::string& folder,
                                                     std::FILE* messages) {
  if (folder.empty()) return {};
  PrepareFolder(folder);
  if (!fs::is_empty(folder))
    throw BadInput(
        fmt::format("--save-state needs a new or empty folder, and \"{}\" is not empty", folder));
  return [folder, messages](const faults::Image& image) {
    try {
      faults::WriteDirectory(image, folder);
      fmt::print(messages, "the failing state is in {}\n", folder);
    } catch (const std::system_error& error) {
      fmt::print(messages, "the failing state could not be saved: {}\n", error.what());
    }
    std::fflush(messages);
  };
}

}  // namespace

Exit FuzzCommand::Run(const std::string& program) const {
  fuzz::CampaignOptions options = search.Options("60s");
  options.keep_going = keep_going;
  options.limits = flags.Limits();
  const fuzz::Settings settings = flags.Settings();
  const fuzz::EngineTarget target = TargetFor(settings, flags.Operations());
  PrepareFolder(search.out + "/cases");

  CatchInterrupts();
  fmt::print(stderr, "seed {:#x}: crash-testing the engine on {} rules, with {} job{}\n",
             options.seed, options.limits.profile->name, options.jobs,
             options.jobs == 1 ? "" : "s");
  fuzz::Summary summary = RunWithProgress(target, options);
  for (fuzz::Summary::Group& group : summary.findings) {
    const fuzz::Finding& finding = group.first;
    // Said at once, so that neither a full disk nor a kill costs the user the finding.
    fmt::print(stderr, "found {} in the run with seed {:#x}{}\n", finding.failure.kind,
               finding.seed, no_shrink ? "" : "; shrinking it");
    ShrinkAndSave(
        target, settings, no_shrink ? std::chrono::seconds(0) : kShrinkTime,
        fmt::format("{}/cases/{}-{:x}.case", search.out, finding.failure.kind, finding.seed),
        group);
  }
  const Exit exit = Conclude(summary, program, search.json);
  WriteFileAtomically(search.out + "/summary.json", fuzz::SummaryJson(summary));
  return exit;
}

Exit ReplayCommand::Run(const std::string& program) const {
  if (!save_state.empty() && seeds_or_cases.size() > 1)
    throw BadInput("--save-state takes one seed or case at a time");
  const fuzz::FaultLimits limits = flags.Limits();
  const fuzz::EngineTarget target = TargetFor(flags.Settings(), flags.Operations());
  std::map<std::string, LoadedCase> cases;
  for (const std::string& word : seeds_or_cases) {
    if (!NamesACase(word)) continue;
    if (flags.AsWords() != RunFlags{.bug = flags.bug}.AsWords())
      throw BadInput("a case holds its own faults, operations and data; only --bug goes with it");
    cases.emplace(word, LoadCase(word, flags.bug));
  }

  // With --json, standard output holds the object alone. A worker's own standard error is captured.
  const FilePtr story = Duplicate(json ? STDERR_FILENO : STDOUT_FILENO);
  fuzz::Audience audience{.on_failing_disk = StateSaver(save_state, story.get())};
  if (trace) {
    audience.narrator = [&](const std::string& line) {
      fmt::print(story.get(), "{}\n", line);
      std::fflush(story.get());
    };
  }
  const auto start = std::chrono::steady_clock::now();
  fuzz::Summary summary = fuzz::EmptySummary(target, "replay", 0);
  for (const std::string& word : seeds_or_cases) {
    const auto loaded = cases.find(word);
    const bool is_case = loaded != cases.end();
    const uint64_t seed = is_case ? loaded->second.saved.run.seed : ParseSeed(word);
    if (summary.runs == 0) summary.seed = seed;
    const size_t known = summary.findings.size();
    summary.Add(seed, is_case ? ReplayAndTell(word, loaded->second, audience)
                              : fuzz::Performer(target, limits, audience).Perform(seed));
    if (summary.findings.size() == known) continue;
    summary.findings.back().case_path = is_case ? word : "";
    summary.findings.back().replay_words =
        (is_case ? ShellQuote(word) : fmt::format("{:#x}", seed)) + flags.AsWords();
  }
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (trace && !json) fmt::print("\n");
  return Conclude(summary, program, json);
}

Exit ShrinkCommand::Run(const std::string& program) const {
  const std::chrono::duration<double> limit = ParseDuration(time);
  const LoadedCase loaded = LoadCase(path);
  const std::string destination =
      output.empty() ? fs::path(path).replace_extension(".small.case").string() : output;
  PrepareFolder(fs::absolute(destination).parent_path());
  CatchInterrupts();
  fuzz::Summary summary = fuzz::EmptySummary(loaded.target, "shrink", loaded.saved.run.seed);
  summary.Add(loaded.saved.run.seed, ReplayAndTell(path, loaded, {}));
  if (summary.findings.empty())
    fmt::print(stderr, "{} does not fail, so there is nothing to shrink\n", path);
  for (fuzz::Summary::Group& group : summary.findings) {
    ShrinkAndSave(loaded.target, loaded.saved.settings, limit, destination, group);
    fmt::print(stderr, "from {} operations to {}\n", loaded.saved.run.operation_count(),
               group.first.operations);
  }
  return Conclude(summary, program, json);
}

}  // namespace unplug::cli
