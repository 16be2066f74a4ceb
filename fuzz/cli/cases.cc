#include "fuzz/cli/cases.h"

#include <fmt/core.h>

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/streams.h"
#include "fuzz/core/guided.h"

namespace unplug::cli {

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

void SaveCase(const fuzz::Target& target, const fuzz::Settings& settings,
              const fuzz::RunResult& result, const std::string& path) {
  const fuzz::Finding& finding = result.finding.value();
  const fuzz::Run run = fuzz::ParseCase(finding.run, target.OperationNames()).run;
  const fuzz::Case saved{run, fuzz::SettingsOfCase(settings, run), finding.failure.kind,
                         finding.failure.message, result.digest};
  WriteFileAtomically(path, fuzz::FormatCase(saved, target.OperationNames()));
}

void PointAt(const std::string& path, fuzz::Group& group) {
  group.case_path = path;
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
