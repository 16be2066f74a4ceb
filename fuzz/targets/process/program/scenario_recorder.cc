#include "fuzz/targets/process/program/scenario_recorder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "fuzz/case/text.h"
#include "fuzz/targets/process/job_runner.h"
#include "fuzz/targets/process/program/source_copy.h"
#include "fuzz/targets/process/sandbox.h"

namespace unplug::fuzz {
namespace {

namespace fs = std::filesystem;
using faults::Command;
using faults::Recorder;

// Without --timeout. A command that keeps writing gets this long, and one that does not gets as
// long as a judge.
constexpr Seconds kLongestCommand{600};
constexpr Seconds kTimeForStragglers{1};
constexpr Seconds kTimeBetweenReadyChecks{0.01};

std::string FindProgram(const Scenario& scenario, const std::string& disk) {
  const std::string& name = scenario.command.at(0);
  if (name.find('/') == std::string::npos) {
    if (const std::optional<std::string> path = faults::FindOnPath(name)) return *path;
    const bool is_here = fs::is_regular_file(fs::path(scenario.started_in) / name);
    throw std::runtime_error(fmt::format(
        "the program \"{}\" was not found on the PATH{}", name,
        is_here                               ? "; for the one in this directory, write ./" + name
        : name.find(' ') != std::string::npos ? "; for a line of shell, write -- sh -c '...'"
                                              : ""));
  }
  for (const std::string& dir : {scenario.started_in, scenario.dir, disk}) {
    const fs::path path = fs::path(dir) / name;
    if (std::error_code error; !fs::exists(path, error)) continue;
    if (fs::is_directory(path) || access(path.c_str(), X_OK) != 0)
      throw std::runtime_error(fmt::format("the program \"{}\" is not executable", path.native()));
    return path;
  }
  throw std::runtime_error(
      fmt::format("the program \"{}\" was not found from {}", name, scenario.started_in));
}

std::string HintAtArguments(const Scenario& scenario, const std::string& disk) {
  for (const std::string& argument : std::span(scenario.command).subspan(1)) {
    std::error_code error;
    if (argument.empty() || fs::exists(fs::path(disk) / argument, error) ||
        !fs::exists(fs::path(scenario.started_in) / argument, error))
      continue;
    return fmt::format(
        "\nhint: \"{0}\" is in the directory where unplug was started ($UNPLUG_CWD), but the "
        "command "
        "runs in an empty scratch directory; copy it there with --from or --setup, or give its "
        "full "
        "path",
        argument);
  }
  return "";
}

void RunSetup(const Job& job, std::string_view name, const Scratch& scratch,
              const Monitor& monitor) {
  const JobResult result = RunInPlace(job, scratch.scratch.path(), scratch.exec_context, monitor);
  const std::string who =
      NameStage(result, name) +
      (result.stage == JobResult::Stage::kCommand ? "" : ", started for setup-client,");
  if (result.timed_out)
    throw std::runtime_error(fmt::format(
        "{} hangs: it {}; raise --timeout if it needs longer{}", who,
        Describe(result, result.stage == JobResult::Stage::kServer ? job.server->time_to_start
                                                                   : job.timeout),
        LastLines(result.errors)));
  if (!result.succeeded())
    throw std::runtime_error(fmt::format("{} failed: it {}{}", who,
                                         faults::DescribeStatus(result.status),
                                         LastLines(result.output + result.errors)));
}

void SetUp(const Scenario& scenario, const Scratch& scratch, const Monitor& monitor) {
  const faults::ExecContext& context = scratch.exec_context;
  std::vector<std::string> disks = {context.directory};
  if (context.has_disks) disks.push_back(context.working_directory());
  for (const std::string& name : scenario.disks) disks.push_back(context.directory + '/' + name);
  for (const std::string& disk : disks) {
    faults::ResetDirectory(disk);
    if (scenario.user)
      faults::Checked(chown(disk.c_str(), scenario.user->id, scenario.user->group), "give away",
                      disk);
  }
  if (!scenario.from.empty()) CopySource(scenario, scratch, monitor);
  const Seconds timeout = scenario.timeout.value_or(kLongestCommand);
  if (!scenario.setup.empty())
    RunSetup({Command::Shell(scenario.setup), timeout}, "--setup", scratch, monitor);
  if (!scenario.setup_client.empty())
    RunSetup({.command = Command::Shell(scenario.setup_client),
              .timeout = timeout,
              .server = scenario.ServerOfJob(/*stops=*/true)},
             "setup-client", scratch, monitor);
}

Command RestartOf(const Scenario& scenario, const AfterCrash& after, const Scratch& scratch) {
  const std::string acks = scratch.scratch.path() + "/acks";
  if (!(std::ofstream(acks) << after.acks << std::flush)) faults::ThrowErrno("write", acks);
  chmod(acks.c_str(), 0644);
  Command restart = Command::Shell(scenario.restart);
  restart.environment = {{"UNPLUG_LIFE", std::to_string(after.life)}, {"UNPLUG_ACKS", acks}};
  return restart;
}

faults::RecorderOptions RecorderOptionsFor(const Scenario& scenario, const Scratch& scratch,
                                           const RecordOptions& options) {
  faults::RecorderOptions given{scratch.exec_context,   options.profile,    scenario.output,
                                scenario.is_promise,    options.injections, options.criu,
                                scratch.scratch.path(), std::nullopt,       options.stacks};
  if (options.after_crash) given.start.emplace(options.after_crash->disk);
  given.skips_syncs = true;
  given.counts_reads = options.counts_reads;
  return given;
}

class ScenarioRecorder {
 public:
  ScenarioRecorder(const Scenario& scenario, Scratch& scratch, const Monitor& monitor,
                   const RecordOptions& options)
      : scenario_(scenario),
        monitor_(monitor),
        options_(options),
        command_(options.after_crash
                     ? RestartOf(scenario, *options.after_crash, scratch)
                     : Command{FindProgram(scenario, scratch.exec_context.working_directory()),
                               scenario.command}),
        hint_(options.after_crash
                  ? ""
                  : HintAtArguments(scenario, scratch.exec_context.working_directory())),
        recorder_(RecorderOptionsFor(scenario, scratch, options), scratch.store, options.from) {}

  faults::ProcessRecording Run() {
    try {
      Perform();
    } catch (const ProgramFailure&) {
      if (!recorder_.hit()) throw;
    }
    faults::ProcessRecording recording = recorder_.Finish();
    // The judge of files sees no mode, attribute or time.
    const bool sees_traits = scenario_.has_judge_command();
    const auto changes = [&](const faults::EntryPtr& entry) {
      return entry->changes_anything() && (sees_traits || !entry->changes_traits());
    };
    if (!recording.hit && !options_.after_crash &&
        std::ranges::none_of(recording.journal.entries(), changes)) {
      if (std::ranges::any_of(recording.journal.entries(), &faults::Entry::changes_traits))
        throw std::runtime_error(
            "the command changed only modes, attributes or times, which the judge of files does "
            "not compare; use --check");
      std::vector<std::string> outside;
      outside.reserve(recording.files_outside.size());
      for (const faults::OutsideFiles::Left& file : recording.files_outside)
        outside.push_back(file.path);
      throw ProgramFailure(fmt::format(
          "the command wrote nothing to the disk under test, so there is no crash to explore; its "
          "files must lie in its working directory, $UNPLUG_DIR{}{}",
          outside.empty() ? "" : ", and it wrote outside: " + SomePaths(outside), hint_));
    }
    scenario_.ignore.MarkEntries(recording);
    return recording;
  }

 private:
  void Perform() {
    const std::optional<AfterCrash>& after_crash = options_.after_crash;
    const bool only_recovers = after_crash && after_crash->only_recovers;
    const bool has_server = only_recovers ? scenario_.serves_for_judge : !scenario_.server.empty();
    try {
      Start(has_server);
    } catch (const ProgramFailure&) {
      // An operator would try again. What only recovers is tried again by the judge of each state.
      if (!after_crash || only_recovers || !recorder_.hit() ||
          (has_started_server_ && !recorder_.StatusOf(server_)))
        throw;
      recorder_.injector().Stop();
      Start(has_server);
    }
    if (only_recovers) return;

    recorder_.ChooseStalls(options_.stalls);
    const std::string_view name = after_crash ? "--restart" : "the command";
    const Recorder::Process command = options_.from != nullptr
                                          ? options_.from->state.command.value()
                                          : recorder_.Start(command_, Recorder::Role::kCommand);
    const int status = Await(command, name, options_.meanwhile);
    recorder_.Unpause();
    recorder_.Release();
    if (status != 0)
      Fail(fmt::format("{} failed{}: it {}", name, after_crash ? "" : " with no crash",
                       faults::DescribeStatus(status)));
    if (has_server) StopServer();
    Linger(kTimeForStragglers);
  }

  // Does all that comes before the command.
  void Start(bool with_server) {
    if (options_.after_crash && !scenario_.recover.empty()) {
      const int status = Await(
          recorder_.Start(Command::Shell(scenario_.recover), Recorder::Role::kSilent), "--recover");
      if (status != 0) Fail(fmt::format("--recover failed: it {}", faults::DescribeStatus(status)));
    }
    if (with_server && options_.from == nullptr) StartServer();
  }

  [[noreturn]] void Fail(const std::string& message) const {
    const std::string refusal = recorder_.refused().empty()
                                    ? ""
                                    : fmt::format(
                                          "\nhint: {} was refused, since it cannot be recorded; "
                                          "switch that off in the program",
                                          fmt::join(recorder_.refused(), " and "));
    throw ProgramFailure(message + LastLines(recorder_.messages()) + hint_ + refusal);
  }

  void Work() {
    monitor_.StopIfInterrupted();
    recorder_.Work(std::chrono::milliseconds(10));
  }

  void Linger(Seconds time) {
    for (const Stopwatch watch; !recorder_.all_ended() && watch.elapsed() < time;) Work();
  }

  int Await(Recorder::Process process, std::string_view who,
            const std::function<void(Recorder&)>& meanwhile = {}) {
    const Stopwatch total;
    Stopwatch idle;
    for (uint64_t work = 0; !recorder_.StatusOf(process); Work()) {
      if (meanwhile) meanwhile(recorder_);
      const uint64_t before =
          std::exchange(work, recorder_.journal().entries().size() + recorder_.bytes_printed());
      if (work != before) idle = {};
      const Seconds longest = scenario_.timeout.value_or(kLongestCommand);
      if (total.elapsed() > longest)
        Fail(fmt::format(
            "{} hangs: it did not end within {:g} s; raise --timeout if it needs longer", who,
            longest.count()));
      if (idle.elapsed() > scenario_.judge_timeout()) {
        Fail(fmt::format(
            "{} hangs: it changed no file for {:g} s; raise --timeout if it needs longer, and "
            "use --stdout pipe if it waits in a pager",
            who, scenario_.judge_timeout().count()));
      }
    }
    return *recorder_.StatusOf(process);
  }

  void StartServer() {
    server_ = recorder_.Start(Command::Shell(scenario_.server), Recorder::Role::kSilent);
    has_started_server_ = true;
    for (const Stopwatch watch; !scenario_.ready.empty(); Linger(kTimeBetweenReadyChecks)) {
      if (Await(recorder_.Start(Command::Shell(scenario_.ready), Recorder::Role::kSilent),
                "the readiness check") == 0 &&
          !recorder_.StatusOf(server_))
        return;
      if (const std::optional<int> status = recorder_.StatusOf(server_)) {
        Fail(fmt::format("the server {} before it was ready{}", faults::DescribeStatus(*status),
                         *status == 0 ? "; it must stay in the foreground" : ""));
      }
      if (watch.elapsed() > scenario_.judge_timeout())
        Fail(fmt::format("the server was not ready within {:g} s",
                         scenario_.judge_timeout().count()));
    }
  }

  void StopServer() {
    if (const std::optional<int> status = recorder_.StatusOf(server_)) {
      if (*status != 0)
        Fail(
            fmt::format("the server failed with no crash: it {}", faults::DescribeStatus(*status)));
      return;
    }
    const pid_t server = recorder_.NumberOf(server_);
    const bool is_shell = faults::Tracee(server).ProgramName() == "sh";
    SignalServer(server, scenario_.stop_signal);
    Await(server_, "the server, after its stop signal,");
    if (is_shell) Linger(scenario_.judge_timeout());
  }

  const Scenario& scenario_;
  const Monitor& monitor_;
  const RecordOptions& options_;
  Command command_;
  std::string hint_;
  Recorder recorder_;
  Recorder::Process server_ = 0;  // in a first life, it is the first to start
  bool has_started_server_ = false;
};

}  // namespace

faults::ProcessRecording RecordScenario(const Scenario& scenario, Scratch& scratch,
                                        const Monitor& monitor, const RecordOptions& options) {
  if (options.from == nullptr && !options.after_crash) {
    SetUp(scenario, scratch, monitor);
  } else {
    faults::Mirror(faults::ResetDirectory(scratch.exec_context.directory).get())
        .Materialize(options.after_crash ? options.after_crash->disk.Cached()
                                         : options.from->files.cache.image());
  }
  return ScenarioRecorder(scenario, scratch, monitor, options).Run();
}

std::string SomePaths(const std::vector<std::string>& paths) {
  constexpr size_t kMaxPaths = 8;
  const size_t shown = std::min(paths.size(), kMaxPaths);
  return OneLine(
      fmt::format("{}{}", fmt::join(std::span(paths).first(shown), ", "),
                  shown < paths.size() ? fmt::format(" and {} more", paths.size() - shown) : ""));
}

}  // namespace unplug::fuzz
