#include "fuzz/cli/cases.h"

#include <fmt/core.h>

#include <filesystem>

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/streams.h"
#include "fuzz/core/guided.h"
#include "fuzz/targets/postgres/saved_state.h"

namespace unplug::cli {
namespace {

std::string ScriptPath(const std::string& case_path) {
  return case_path.substr(0,
                          case_path.ends_with(".case") ? case_path.rfind('.') : std::string::npos) +
         ".sql";
}

}  // namespace

fuzz::Case ReadCase(const std::string& path) try {
  return fuzz::ParseCase(ReadWholeFile(path, fuzz::kMaxCaseBytes),
                         fuzz::EngineTarget({}).OperationNames());
} catch (const fuzz::BadCase& error) {
  throw BadInput(fmt::format("{}: {}", path, error.what()));
}

LoadedCase LoadCase(const std::string& path, fuzz::Case saved, const std::string& bug) try {
  if (saved.settings.contains(fuzz::kTargetSetting))
    throw fuzz::BadCase("it is a program's case, which was shrunk when it was found");
  if (!bug.empty()) saved.settings[fuzz::kBugSetting] = bug;
  fuzz::EngineTarget target = fuzz::TargetFor(saved.settings);
  target.Validate(saved.run);
  return {std::move(saved), std::move(target)};
} catch (const fuzz::BadCase& error) {
  throw BadInput(fmt::format("{}: {}", path, error.what()));
}

fuzz::Patience UsualPatience() {
  constexpr size_t kSmallOperations = 10;
  // Counted and not timed, so that a finding shrinks to the same case on any machine that is fast
  // enough to get there.
  return [in_time = PatienceFor(std::chrono::seconds(60))](const fuzz::ShrinkProgress& progress) {
    return progress.candidates < (progress.operations <= kSmallOperations ? 800 : 10'000) &&
           in_time(progress);
  };
}

void SaveScript(const fuzz::Case& saved, const std::string& path) {
  const auto script = saved.settings.find(fuzz::postgres::kScriptSetting);
  if (script != saved.settings.end()) WriteFileAtomically(ScriptPath(path), script->second);
}

void SaveCase(const fuzz::Target& target, const fuzz::Settings& settings,
              const fuzz::RunResult& result, const std::string& path) {
  const fuzz::Finding& finding = result.finding.value();
  fuzz::Case saved = fuzz::ParseCase(finding.run, target.OperationNames());
  saved.settings.merge(target.is_simulated() ? fuzz::SettingsOfCase(settings, saved.run)
                                             : fuzz::Settings(settings));
  saved.kind = finding.failure.kind;
  saved.summary = finding.failure.message;
  saved.digest = result.digest;
  SaveScript(saved, path);
  WriteFileAtomically(path, fuzz::FormatCase(saved, target.OperationNames()));
}

void PointAt(const std::string& path, fuzz::Group& group) {
  group.case_path = path;
  if (std::error_code error; std::filesystem::exists(ScriptPath(path), error))
    group.script_path = ScriptPath(path);
  group.replay_words = ShellQuote(path.starts_with('-') ? "./" + path : path);
}

void ShrinkAndSave(const fuzz::Target& target, const fuzz::Settings& settings,
                   const Shrinking& shrinking, const std::string& path, fuzz::Group& group) {
  fuzz::Launcher launcher;
  // This program may have no sanitizer to see it with.
  if (shrinking.guided && group.smallest.failure.kind == "sanitizer")
    launcher = fuzz::GuidedLauncher({.program = GuidedProgram(), .settings = settings});
  const fuzz::RunResult result = fuzz::Shrink(target, group.smallest, shrinking.patience, launcher);
  SaveCase(target, settings, result, path);
  group.shrunk = result.finding;
  PointAt(path, group);
}

}  // namespace unplug::cli
