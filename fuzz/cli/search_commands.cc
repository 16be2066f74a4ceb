#include "fuzz/cli/search_commands.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "fuzz/cli/streams.h"
#include "fuzz/core/campaign.h"
#include "fuzz/core/json.h"

namespace unplug::cli {
namespace {

constexpr uint64_t kMaxJobs = 1024;

// A signal handler has nowhere else to put it.
volatile std::sig_atomic_t interrupted = 0;

bool IsTerminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

// One live line on a terminal, and otherwise a plain line now and then.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (live_) std::fputs("\r\x1b[K", stderr);
  }

  void Show(const fuzz::Summary& summary) {
    const double plain_interval = summary.seconds < 120 ? 10 : 60;
    if (summary.seconds - shown_at_ < (live_ ? 0.2 : plain_interval)) return;
    shown_at_ = summary.seconds;
    fmt::print(stderr, "{}{}{}", live_ ? "\r" : "", fuzz::ProgressLine(summary),
               live_ ? "\x1b[K" : "\n");
  }

 private:
  const bool live_ = IsTerminal(STDERR_FILENO);
  double shown_at_ = 0;
};

Exit Conclude(const fuzz::Summary& summary, bool json) {
  const char* no_colour = std::getenv("NO_COLOR");
  const bool colour = IsTerminal(STDOUT_FILENO) && (no_colour == nullptr || *no_colour == '\0');
  fmt::print("{}", json ? fuzz::SummaryJson(summary) : fuzz::FormatSummary(summary, colour));
  std::fflush(stdout);
  if (summary.interrupted) return Exit::kInterrupted;
  if (!summary.findings.empty()) return Exit::kFinding;
  return summary.tally.crash_states > 0 ? Exit::kClean : Exit::kNoVerdict;
}

void PrepareOutput(const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (!error && access(directory.c_str(), W_OK | X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error)
    throw BadInput(fmt::format("cannot write to \"{}\": {}; name another folder with --out",
                               directory, error.message()));
}

}  // namespace

size_t UsableCores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  size_t quota = 0;
  size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
    cores = std::min(cores, (quota + period - 1) / period);
  return std::max<size_t>(cores, 1);
}

Exit FuzzCommand::Run(const std::string& program) const {
  fuzz::CampaignOptions options{.keep_going = keep_going, .limits = flags.Limits()};
  std::random_device device;
  options.seed = seed.empty() ? std::uniform_int_distribution<uint64_t>()(device) : ParseSeed(seed);
  options.jobs = jobs.empty() ? UsableCores() : ParseCount(jobs, "--jobs", kMaxJobs);
  const std::string length = time.empty() ? "60s" : time;
  if (runs.empty()) options.time = ParseDuration(length);
  if (!runs.empty()) options.runs = ParseCount(runs, "--runs", INT64_MAX);
  const fuzz::EngineTarget target = flags.Target();
  PrepareOutput(out);

  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  fmt::print(stderr, "seed {:#x}: crash-testing the engine for {}, {} at a time, on {}\n",
             options.seed, runs.empty() ? length : runs + " runs",
             options.jobs == 1 ? "1 run" : fmt::format("{} runs", options.jobs),
             options.limits.profile->name);
  fuzz::Summary summary;
  {
    Progress progress;
    options.progress = [&](const fuzz::Summary& so_far) {
      progress.Show(so_far);
      return interrupted == 0;
    };
    summary = fuzz::RunCampaign(target, options);
  }
  summary.program = ShellQuote(program);
  summary.replay_flags = flags.AsWords();
  // Printed first, so that a full disk does not cost the user the findings.
  const Exit exit = Conclude(summary, json);
  WriteFileAtomically(out + "/summary.json", fuzz::SummaryJson(summary));
  return exit;
}

Exit ReplayCommand::Run(const std::string& program) const {
  std::vector<uint64_t> numbers;
  for (const std::string& word : seeds) {
    // Hashing the name of a file would quietly replay some other run, and report a pass.
    if (word.find_first_of("/.") != std::string::npos)
      throw BadInput(fmt::format("\"{}\" looks like a file; replay takes the seed of a run", word));
    numbers.push_back(ParseSeed(word));
  }
  const fuzz::FaultLimits limits = flags.Limits();
  const fuzz::EngineTarget target = flags.Target();
  // With --json, standard output holds the object alone. A worker's own standard error is captured.
  const FilePtr story(fdopen(dup(json ? STDERR_FILENO : STDOUT_FILENO), "w"), &std::fclose);
  fuzz::Narrator narrator;
  if (trace && story) {
    narrator = [&](const std::string& line) {
      fmt::print(story.get(), "{}\n", line);
      std::fflush(story.get());
    };
  }
  fuzz::Summary summary = fuzz::Replay(target, numbers, limits, narrator);
  summary.program = ShellQuote(program);
  summary.replay_flags = flags.AsWords();
  if (trace && !json) fmt::print("\n");
  return Conclude(summary, json);
}

}  // namespace unplug::cli
