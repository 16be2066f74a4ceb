#include "fuzz/cli/replay_commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "faults/real_directory.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/conclusion.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/postgres_commands.h"
#include "fuzz/cli/program_cases.h"
#include "fuzz/cli/program_commands.h"
#include "fuzz/cli/progress.h"
#include "fuzz/cli/streams.h"
#include "fuzz/core/debugger.h"
#include "fuzz/core/replay.h"
#include "fuzz/core/stored_files.h"
#include "fuzz/core/user_words.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

// Hashing a missing file's name, a finding's id or a mistyped seed would quietly replay some other
// run, and report a pass.
bool NamesACase(const std::string& word) {
  const bool was_hashed = fuzz::ParseSeed(word) == faults::Hash(word);
  const size_t dash = word.rfind('-');
  const bool like_an_id = dash != std::string::npos && dash + 4 < word.size() &&
                          word.find_first_not_of("0123456789abcdef", dash + 1) == std::string::npos;
  if (was_hashed && (word.starts_with("0x") || like_an_id) && !fs::exists(word)) {
    throw BadInput(fmt::format(
        "\"{}\" is no seed and no case file; use the replay command that the finding printed",
        word));
  }
  return word.find_first_of("/.") != std::string::npos || fs::is_regular_file(word);
}

fuzz::Replayed ReplayAndTell(const std::string& path, const LoadedCase& loaded) {
  fuzz::Replayed replayed = fuzz::ReplayCase(loaded.target, loaded.saved);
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
  return replayed;
}

std::function<void(const faults::Image&)> StateSaver(const std::string& folder,
                                                     std::FILE* messages) {
  if (folder.empty()) return {};
  fuzz::PrepareFolder(folder);
  if (!fs::is_empty(folder))
    throw BadInput(
        fmt::format("--save-state needs a new or empty folder, and \"{}\" is not empty", folder));
  fs::permissions(folder, fs::perms::owner_all);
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

// Performs the run once more in this process, which the debugger follows.
void StopAt(uint64_t step, const fuzz::SimulatedTarget& target, const fuzz::Run& run) {
  bool stopped = false;
  const auto narrator = [&](const fuzz::StoryLine& line) {
    if (stopped || line.step < step || line.task.empty()) return;
    stopped = true;
    fmt::print(stderr, "stopping at:\n{}\n", FormatLine(line));
    std::raise(SIGTRAP);
  };
  faults::FiberPool fibers;
  Perform(target, run, fibers, {.narrator = narrator});
  if (!stopped) throw BadInput(fmt::format("the trace ends before step {}", step));
}

fuzz::Summary ShrinkEngineCase(const std::string& path, const LoadedCase& loaded,
                               fuzz::Seconds time, const std::string& destination) {
  fuzz::Summary summary = fuzz::EmptySummary(loaded.target, "shrink", loaded.saved.run.seed);
  summary.Add(0, loaded.saved.run.seed, ReplayAndTell(path, loaded).result);
  if (summary.findings.empty())
    fmt::print(stderr, "{} does not fail, so there is nothing to shrink\n", path);
  for (fuzz::Group& group : summary.findings)
    ShrinkAndSave(loaded.target, loaded.saved.settings,
                  {.patience = PatienceFor(time), .jobs = UsableCores()}, destination, group);
  return summary;
}

struct Cases {
  std::map<std::string, LoadedCase> of_engine;
  std::map<std::string, fuzz::Case> of_programs;  // PostgreSQL too
};

Cases LoadCases(const ReplayCommand& command) {
  const RunFlags& flags = command.flags;
  Cases cases;
  for (const std::string& word : command.seeds_or_cases) {
    if (!NamesACase(word)) continue;
    if (flags.AsWords() != RunFlags{.bug = flags.bug}.AsWords())
      throw BadInput("a case holds its own faults, operations and data; only --bug goes with it");
    fuzz::Case saved = ReadCase(word);
    if (!IsPostgresCase(saved) && !IsProgramCase(saved)) {
      cases.of_engine.emplace(word, LoadCase(word, std::move(saved), flags.bug));
    } else if (!flags.bug.empty() || !command.stop_at.empty()) {
      throw BadInput(fmt::format(
          "--bug and --stop-at are for the engine, and \"{}\" is a program's case", word));
    } else {
      cases.of_programs.emplace(word, std::move(saved));
    }
  }
  const auto is_postgres = [](const auto& entry) { return IsPostgresCase(entry.second); };
  if (!command.postgres_bin.empty() && std::ranges::none_of(cases.of_programs, is_postgres))
    throw BadInput(
        "--pg-bin is for a case of PostgreSQL, whose findings replay only from their cases");
  return cases;
}

// Replays seeds and cases, each to a verdict of its own.
class Replayer {
 public:
  explicit Replayer(const ReplayCommand& command)
      : command_(command),
        stop_step_(command.stop_at.empty()
                       ? 0
                       : fuzz::ParseCount(command.stop_at, "--stop-at", INT64_MAX)),
        seed_target_(fuzz::TargetFor(command.flags.Settings())),
        limits_(command.flags.Limits()),
        cases_(LoadCases(command)),
        // With --json, standard output holds the object alone. A worker's own standard error is
        // captured.
        story_(Duplicate(command.json ? STDERR_FILENO : STDOUT_FILENO)) {
    if (stop_step_ > 0 && !fuzz::IsDebugged())
      throw BadInput("--stop-at needs a debugger: put `gdb -ex run --args` before this command");
    audience_.on_failing_disk = StateSaver(command.save_state, story_.get());
    if (!command.trace) return;
    audience_.narrator = [story = story_.get()](const fuzz::StoryLine& line) {
      fmt::print(story, "{}\n", FormatLine(line));
      std::fflush(story);
    };
  }

  fuzz::Summary Replay(const std::string& word) const {
    const auto saved = cases_.of_programs.find(word);
    fuzz::Summary summary = saved == cases_.of_programs.end() ? ReplayOnEngine(word)
                                                              : ReplayProgram(word, saved->second);
    std::fflush(story_.get());
    if (summary.findings.empty() && summary.obstacle.empty() && summary.tally.crash_states == 0 &&
        !summary.interrupted)
      summary.obstacle = "no crash state was explored";
    return summary;
  }

 private:
  fuzz::Summary ReplayProgram(const std::string& path, const fuzz::Case& saved) const {
    fuzz::Summary summary = fuzz::EmptyProgramSummary("replay", saved.run.seed);
    std::FILE* steps = command_.trace ? story_.get() : nullptr;
    const std::set<std::string> accepted(command_.accept.begin(), command_.accept.end());
    try {
      IsPostgresCase(saved)
          ? PostgresReplay{command_.postgres_bin,     command_.rerun,      steps,
                           audience_.on_failing_disk, command_.save_state, accepted}
                .Run(path, saved, summary)
          : ProgramReplay{command_.rerun, steps, audience_.on_failing_disk, accepted}.Run(
                path, saved, summary);
    } catch (const BadInput&) {
      throw;
    } catch (const std::runtime_error& error) {
      summary.AddObstacle(error.what());
    }
    return summary;
  }

  fuzz::Summary ReplayOnEngine(const std::string& word) const {
    const bool is_case = cases_.of_engine.contains(word);
    const fuzz::EngineTarget& target = is_case ? cases_.of_engine.at(word).target : seed_target_;
    const fuzz::Replayed replayed = is_case
                                        ? ReplayAndTell(word, cases_.of_engine.at(word))
                                        : fuzz::ReplaySeed(target, fuzz::ParseSeed(word), limits_);
    if (command_.trace || !command_.save_state.empty())
      fuzz::Performer(target, {}, audience_).Perform(replayed.run);
    if (stop_step_ > 0) StopAt(stop_step_, target, replayed.run);
    fuzz::Summary summary = fuzz::EmptySummary(seed_target_, "replay", replayed.run.seed);
    summary.Add(0, replayed.run.seed, replayed.result);
    for (fuzz::Group& group : summary.findings) {
      group.replay_words = fmt::format("{:#x}", replayed.run.seed);
      if (is_case) PointAt(word, group);
      group.replay_words += command_.flags.AsWords();
    }
    return summary;
  }

  const ReplayCommand& command_;
  const uint64_t stop_step_;
  const fuzz::EngineTarget seed_target_;
  const fuzz::FaultLimits limits_;
  const Cases cases_;
  const FilePtr story_;
  fuzz::Audience audience_;
};

}  // namespace

Exit ReplayCommand::Run(const std::string& program) const {
  if ((!save_state.empty() || !stop_at.empty()) && seeds_or_cases.size() > 1)
    throw BadInput("--save-state and --stop-at take one seed or case at a time");
  const Replayer replayer(*this);
  const fuzz::Stopwatch watch;
  fuzz::Summary summary;
  for (const std::string& word : seeds_or_cases) {
    if (Interrupted()) break;
    fuzz::Summary own = replayer.Replay(word);
    if (!own.obstacle.empty() && seeds_or_cases.size() > 1)
      own.obstacle = fmt::format("for {}, {}", word, own.obstacle);
    if (&word == &seeds_or_cases.front()) {
      summary = std::move(own);
      continue;
    }
    for (fuzz::Group& group : own.findings) group.run = summary.runs;
    summary.Merge(own);
    // What a search has covered is told only of a single one.
    if (summary.program_facts) summary.program_facts.emplace();
    if (!own.program_facts) summary.program_facts.reset();
  }
  summary.seconds = watch.elapsed().count();
  if (!summary.obstacle.empty()) Tell("unplug: " + summary.obstacle);
  // A case's own accepted findings stay accepted.
  std::set<std::string> accepted(accept.begin(), accept.end());
  for (const fuzz::Group& group : summary.findings) {
    if (group.accepted) accepted.insert(group.id);
  }
  Accept(accepted, summary);
  if (trace && !json) fmt::print("\n");
  if (!save_state.empty() && summary.findings.empty())
    fmt::print(stderr, "nothing fails, so no state was saved\n");
  return Conclude(summary, program, json);
}

Exit ShrinkCommand::Run(const std::string& program) const {
  const std::chrono::duration<double> limit = fuzz::ParseDuration(time);
  const fuzz::Case saved = ReadCase(path);
  if (!postgres_bin.empty() && !IsPostgresCase(saved))
    throw BadInput("--pg-bin is for a case of PostgreSQL");
  const std::string destination =
      output.empty() ? fs::path(path).replace_extension(".small.case").string() : output;
  fuzz::PrepareFolder(fs::absolute(destination).parent_path());
  CatchInterrupts();
  const fuzz::Stopwatch watch;
  fuzz::Summary summary = IsPostgresCase(saved)
                              ? ShrinkPostgresCase(path, saved, postgres_bin, limit, destination)
                              : ShrinkEngineCase(path, LoadCase(path, saved), limit, destination);
  for (const fuzz::Group& group : summary.findings)
    fmt::print(stderr, "from {} operations to {}\n", saved.run.operation_count(),
               group.shown().operations);
  summary.seconds = watch.elapsed().count();
  return Conclude(summary, program, json);
}

}  // namespace unplug::cli
