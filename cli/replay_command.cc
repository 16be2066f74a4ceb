// unplug replay.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/arguments.h"
#include "cli/cases.h"
#include "cli/conclusion.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/streams.h"
#include "faults/system/real_directory.h"
#include "fuzz/case/case_store.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/search/debugger.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/saved_finding.h"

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

std::function<void(const faults::Image&)> StateSaver(const std::string& dir, std::FILE* messages) {
  if (dir.empty()) return {};
  fuzz::PrepareDirectory(dir);
  if (!fs::is_empty(dir))
    throw BadInput(
        fmt::format("--save-state needs a new or empty directory, and \"{}\" is not empty", dir));
  fs::permissions(dir, fs::perms::owner_all);
  return [dir, messages](const faults::Image& image) {
    try {
      faults::WriteDirectory(image, dir);
      // A server may refuse a directory that is not its user's.
      if (const std::optional<faults::Access>& access = image.Get(faults::kRootInode).access)
        std::ignore = chown(dir.c_str(), access->owner, access->group);
      fmt::print(messages, "the failing state is in {}\n", dir);
    } catch (const std::system_error& error) {
      fmt::print(messages, "the failing state could not be saved: {}\n", error.what());
    }
    std::fflush(messages);
  };
}

// Performs the run once more in this process, which the debugger follows.
void StopAt(uint64_t step, const fuzz::Target& target, const fuzz::Run& run) {
  bool stopped = false;
  const auto trace = [&](const fuzz::TraceEvent& line) {
    if (stopped || line.step < step || line.task.empty()) return;
    stopped = true;
    fmt::print(stderr, "stopping at:\n{}\n", FormatEvent(line));
    std::raise(SIGTRAP);
  };
  fuzz::RunContext context;
  PerformOnce(target, run, context, {.observer = {.trace = trace}});
  if (!stopped) throw BadInput(fmt::format("the trace ends before step {}", step));
}

// Replays seeds and cases, each to a verdict of its own.
class Replayer {
 public:
  explicit Replayer(const Invocation& invocation)
      : invocation_(invocation),
        flags_(invocation.flags),
        seed_kind_(invocation.targets.at(0)),
        stop_step_(fuzz::IsGiven(flags_, "stop-at")
                       ? fuzz::ParseCount(flags_.at("stop-at"), "--stop-at", INT64_MAX)
                       : 0),
        // With --json, standard output holds the object alone. A worker's own standard error is
        // captured.
        story_(Duplicate(fuzz::IsGiven(flags_, "json") ? STDERR_FILENO : STDOUT_FILENO)) {
    fuzz::OptionList of_seed = CommonOptions("faults fs");
    of_seed.insert(of_seed.end(), seed_kind_.options.begin(), seed_kind_.options.end());
    RefuseConflicts(of_seed, flags_);
    seed_flags_ = FlagsAsWords(of_seed, flags_);
    std::erase_if(of_seed, [](const fuzz::Option& option) {
      return option.Has(fuzz::Option::kOverridesCase);
    });
    seed_target_ = MakeTarget(seed_kind_, seed_kind_.settings_of(flags_), 1, warnings_);
    std::string taken;
    for (const std::string& word : invocation.operands) {
      if (!NamesACase(word)) {
        taken += seed_flags_;
        continue;
      }
      if (!FlagsAsWords(of_seed, flags_).empty())
        throw BadInput("a case holds its own faults, operations and data; only --bug goes with it");
      const LoadedCase& loaded = cases_[word] =
          LoadCase(invocation, word, fuzz::IsGiven(flags_, "rerun"), warnings_);
      if (stop_step_ > 0 && !loaded.target->info().is_simulated)
        throw BadInput(
            fmt::format("--stop-at is for a simulated run, and \"{}\" is of real processes", word));
      taken += loaded.own_flags;
    }
    RefuseUnusedFlags(invocation, taken);
    if (stop_step_ > 0 && !fuzz::IsDebugged())
      throw BadInput("--stop-at needs a debugger: put `gdb -ex run --args` before this command");
    observer_.on_failing_disk = StateSaver(fuzz::SettingOf(flags_, "save-state"), story_.get());
    if (fuzz::IsGiven(flags_, "trace")) observer_.trace = TraceTo(story_.get());
  }

  fuzz::Report Replay(const std::string& word) {
    const auto found = cases_.find(word);
    const LoadedCase* loaded = found == cases_.end() ? nullptr : &found->second;
    fuzz::Report report = loaded == nullptr || loaded->target->info().is_simulated
                              ? ReplaySimulated(word, loaded)
                              : ReplayReal(*loaded);
    report.command = "replay";
    for (const fuzz::Group& group : report.findings) {
      fuzz::CaseLinks& links = report.links[group.id];
      if (loaded != nullptr) links = LinksWithScripts(*loaded);
      if (loaded != nullptr)
        links.replay += (fuzz::IsGiven(flags_, "rerun") ? " --rerun" : "") + loaded->own_flags;
      if (loaded == nullptr)
        links.replay =
            fmt::format("{} replay {:#x}{}", invocation_.program(), report.seed, seed_flags_);
    }
    for (const std::string& warning : report.warnings) Warn(warning, warnings_);
    report.warnings = warnings_;
    if (report.findings.empty() && report.error.empty() && report.tally.crash_states == 0 &&
        !Interrupted())
      report.error = "no crash state was explored";
    return report;
  }

 private:
  // A case that has come without the files beside it gets them in the output directory.
  fuzz::CaseLinks LinksWithScripts(const LoadedCase& loaded) {
    fuzz::CaseLinks links = LinksTo(loaded.path, invocation_.program());
    if (!links.beside.empty() || !loaded.saved.settings.contains(fuzz::kScriptSetting))
      return links;
    const fs::path path = OutOf(flags_) / fs::path(loaded.path).filename();
    try {
      fs::create_directories(OutOf(flags_));
      fuzz::WriteFilesBeside(path, loaded.saved.settings);
      links.beside = LinksTo(path, "").beside;
    } catch (const std::system_error& error) {
      Warn(fmt::format("the case's SQL could not be written: {}", error.what()), warnings_);
    }
    return links;
  }

  fuzz::Report ReplaySimulated(const std::string& word, const LoadedCase* loaded) const {
    const fuzz::Target& target = loaded == nullptr ? *seed_target_ : *loaded->target;
    const fuzz::Replayed replayed =
        loaded == nullptr
            ? ReplaySeed(target, fuzz::ParseSeed(word), LimitsOf(flags_, seed_kind_.defaults))
            : ReplayAndTell(*loaded);
    if (observer_.trace || observer_.on_failing_disk)
      fuzz::WorkerClient(target, {}, {observer_}).Perform(replayed.run);
    if (stop_step_ > 0) StopAt(stop_step_, target, replayed.run);
    fuzz::Report report{EmptySummary(target, "", replayed.run.seed)};
    report.Add(0, replayed.run.seed, replayed.result);
    return report;
  }

  fuzz::Report ReplayReal(const LoadedCase& loaded) const {
    const char* action = fuzz::IsGiven(flags_, "rerun") ? "recording anew"
                         : loaded.records ? "it holds no crash state, so it is recorded anew"
                                          : "judging the saved state again (--rerun records anew)";
    Tell(fmt::format("{}: {}{}", loaded.path, action, loaded.introduction));
    fuzz::Report report{{.seed = loaded.saved.run.seed}};
    try {
      loaded.records ? Rerun(loaded, report) : CheckSavedState(loaded, report);
    } catch (const fuzz::BadCase& error) {
      throw BadInput(fmt::format("{}: {}", loaded.path, error.what()));
    } catch (const BadInput&) {
      throw;
    } catch (const std::runtime_error& error) {
      report.AddError(error.what());
    } catch (const fuzz::Interruption&) {
      report.interrupted = true;
    }
    return report;
  }

  void CheckSavedState(const LoadedCase& loaded, fuzz::Report& report) const {
    report.of_saved_states = true;
    const fuzz::SavedState saved = loaded.target->Restore(loaded.saved);
    report.Add(0, report.seed, CheckAgain(saved, loaded.saved));
    if (report.findings.empty()) return;
    if (observer_.trace)
      fmt::print(story_.get(), "{}\n", fuzz::Printable(fuzz::SavedTrace(loaded.saved)));
    if (observer_.on_failing_disk) observer_.on_failing_disk(saved.state.disk.Cached());
    std::fflush(story_.get());
  }

  void Rerun(const LoadedCase& loaded, fuzz::Report& report) const {
    loaded.target->Prepare(loaded.saved.run.faults);
    // The case holds the limits of its search, and the findings that were accepted beside its own.
    fuzz::CampaignOptions options = SearchOptionsOf(loaded.saved.settings, {}, "");
    options.accepted.erase(SavedFinding(loaded.saved).id());
    options.accepted.merge(AcceptedIds(flags_));
    options.observer = observer_;
    AddProgress(options);
    report = {fuzz::Rerun(*loaded.target, loaded.saved, options)};
    std::fputs(ClearProgress(), stderr);
    report.accepted = options.accepted;
    report.build = loaded.target->info().build;
  }

  const Invocation& invocation_;
  const fuzz::Flags& flags_;
  const fuzz::TargetKind& seed_kind_;
  const uint64_t stop_step_;
  const FilePtr story_;
  std::set<std::string> warnings_;
  std::string seed_flags_;  // those that decide which run a seed stands for
  std::unique_ptr<fuzz::Target> seed_target_;
  std::map<std::string, LoadedCase> cases_;
  fuzz::RunObserver observer_;
};

}  // namespace

Exit ReplayCommand(const Invocation& invocation) {
  const fuzz::Flags& flags = invocation.flags;
  const std::vector<std::string>& words = invocation.operands;
  if ((fuzz::IsGiven(flags, "save-state") || fuzz::IsGiven(flags, "stop-at")) && words.size() > 1)
    throw BadInput("--save-state and --stop-at take one seed or case at a time");
  Replayer replayer(invocation);
  const fuzz::Stopwatch watch;
  fuzz::Report report;
  for (const std::string& word : words) {
    if (Interrupted()) break;
    fuzz::Report own = replayer.Replay(word);
    if (words.size() > 1 && !own.error.empty())
      own.error = fmt::format("for {}, {}", word, own.error);
    // What a ranked search has covered is told only of a single one.
    if (words.size() > 1) own.ranked.reset();
    if (&word == &words.front()) {
      report = std::move(own);
      continue;
    }
    for (fuzz::Group& group : own.findings) group.run = report.runs;
    // A finding counts unless each case that shows it accepts it.
    for (const fuzz::Group& group : own.findings) {
      if (!own.IsAccepted(group)) report.accepted.erase(group.id);
      if (own.IsAccepted(group) && !report.links.contains(group.id))
        report.accepted.insert(group.id);
    }
    report.Merge(own);
    report.links.merge(own.links);
    report.of_saved_states = report.of_saved_states && own.of_saved_states;
  }
  report.seconds = watch.elapsed().count();
  if (!report.error.empty()) Tell("unplug: " + report.error);
  Accept(AcceptedIds(flags), report);
  if (fuzz::IsGiven(flags, "trace") && !fuzz::IsGiven(flags, "json")) fmt::print("\n");
  if (fuzz::IsGiven(flags, "save-state") && report.findings.empty())
    Tell("nothing fails, so no state was saved");
  return Conclude(report, flags);
}

}  // namespace unplug::cli
