#include "fuzz/cli/cases.h"

#include <fmt/core.h>

#include <filesystem>

#include "fuzz/cli/exit.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/postgres_commands.h"
#include "fuzz/cli/program_cases.h"
#include "fuzz/core/guided.h"
#include "fuzz/core/replay.h"
#include "fuzz/core/stored_files.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/postgres/saved_state.h"

namespace unplug::cli {
namespace {

std::string ScriptPath(const std::string& case_path) {
  return case_path.substr(0,
                          case_path.ends_with(".case") ? case_path.rfind('.') : std::string::npos) +
         ".sql";
}

// One that libFuzzer saved has no settings.
bool IsOfProperty(const std::string& text) try {
  if (text.size() > (size_t{1} << 20)) return false;
  fuzz::Case saved = fuzz::ParseCase(text, {fuzz::kDrawnOperation});
  return saved.run.operation_count() > 0 ||
         saved.settings[fuzz::kTargetSetting] == fuzz::kPropertyTarget;
} catch (const fuzz::BadCase&) {
  return false;
}

}  // namespace

fuzz::Case ReadCase(const std::string& path) try {
  const std::string text = fuzz::ReadWholeFile(path, fuzz::kMaxCaseBytes);
  if (IsOfProperty(text))
    throw fuzz::BadCase("it is a property's case; run its test program with UNPLUG_CASE set to it");
  fuzz::Case saved = fuzz::ParseCase(text, fuzz::EngineTarget({}).OperationNames());
  if (saved.settings.contains(fuzz::kTargetSetting) && !IsProgramCase(saved) &&
      !IsPostgresCase(saved))
    throw fuzz::BadCase("it is for a target that this unplug lacks; use a newer unplug");
  return saved;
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

void SaveScript(const fuzz::Case& saved, const std::string& path) {
  const auto script = saved.settings.find(fuzz::postgres::kScriptSetting);
  if (script != saved.settings.end()) fuzz::WriteFileAtomically(ScriptPath(path), script->second);
}

void SaveCase(const fuzz::Target& target, const fuzz::Settings& settings,
              const fuzz::RunResult& result, const std::string& path) {
  fuzz::Case saved = fuzz::CaseOf(target, result);
  saved.settings.merge(target.is_simulated() ? fuzz::SettingsOfCase(settings, saved.run)
                                             : fuzz::Settings(settings));
  SaveScript(saved, path);
  fuzz::WriteFileAtomically(path, fuzz::FormatCase(saved, target.OperationNames()));
}

void PointAt(const std::string& path, fuzz::Group& group) {
  group.case_path = path;
  if (std::error_code error; std::filesystem::exists(ScriptPath(path), error))
    group.script_path = ScriptPath(path);
  group.replay_words = fuzz::ShellQuote(path.starts_with('-') ? "./" + path : path);
}

void ShrinkAndSave(const fuzz::Target& target, const fuzz::Settings& settings,
                   const Shrinking& shrinking, const std::string& path, fuzz::Group& group) {
  fuzz::Launcher launcher;
  // This program may have no sanitizer to see it with.
  if (shrinking.guided && group.smallest.failure.kind == "sanitizer")
    launcher = fuzz::GuidedLauncher({.program = GuidedProgram(), .settings = settings});
  const fuzz::RunResult result =
      fuzz::Shrink(target, group.smallest, shrinking.patience, launcher, shrinking.jobs);
  group.shrunk = result.finding;
  SaveCase(target, settings, result, path);
  PointAt(path, group);
}

}  // namespace unplug::cli
