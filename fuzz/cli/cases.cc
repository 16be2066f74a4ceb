#include "fuzz/cli/cases.h"

#include <unistd.h>

#include <filesystem>

#include "engine/sql/definitions.h"
#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/streams.h"
#include "fuzz/targets/engine/copy_data.h"

namespace unplug::cli {
namespace {

// Says where any error of the input came from.
template <typename Read>
auto Blaming(const std::string& source, const Read& read) {
  try {
    return read();
  } catch (const std::runtime_error& error) {
    throw BadInput(fmt::format("{}: {}", source, error.what()));
  }
}

}  // namespace

fuzz::EngineTarget TargetFor(const fuzz::Settings& settings,
                             const std::set<fuzz::OperationKind>& operations) {
  const auto setting = [&](const char* name) {
    return settings.contains(name) ? settings.at(name) : "";
  };
  fuzz::EngineTarget::Options options{ParseBug(setting(kBugSetting)), operations};
  if (settings.contains(kCopyDataSetting)) {
    const engine::Schema schema =
        Blaming("--columns", [&] { return engine::ParseColumns(setting(kColumnsSetting)); });
    const engine::CopyOptions copy = Blaming(
        "--copy-options", [&] { return engine::ParseCopyOptions(setting(kCopyOptionsSetting)); });
    options.user_file = Blaming("--copy", [&] {
      return std::make_shared<const fuzz::UserFile>(setting(kCopyDataSetting), schema, copy);
    });
  }
  return fuzz::EngineTarget(options);
}

LoadedCase LoadCase(const std::string& path, const std::string& bug) {
  return Blaming(path, [&] {
    fuzz::Case saved = fuzz::ParseCase(ReadWholeFile(path, fuzz::kMaxCaseBytes),
                                       fuzz::EngineTarget({}).OperationNames());
    if (!bug.empty()) saved.settings[kBugSetting] = bug;
    fuzz::EngineTarget target = TargetFor(saved.settings);
    target.Validate(saved.run);
    return LoadedCase{std::move(saved), std::move(target)};
  });
}

void ShrinkAndSave(const fuzz::Target& target, fuzz::Settings settings,
                   std::chrono::duration<double> time, const std::string& path,
                   fuzz::Summary::Group& group) {
  const fuzz::RunResult result = fuzz::Shrink(target, group.first, PatienceFor(time));
  const fuzz::Finding& small = result.finding.value();
  fuzz::Case saved = fuzz::ParseCase(small.run, target.OperationNames());
  if (!fuzz::LoadsUserFile(saved.run))
    std::erase_if(settings, [](const auto& setting) { return setting.first != kBugSetting; });
  saved = {std::move(saved.run), std::move(settings), small.failure.kind, small.failure.message,
           result.digest};
  WriteFileAtomically(path, fuzz::FormatCase(saved, target.OperationNames()));
  group.first = small;
  group.case_path = path;
  group.replay_words = ShellQuote(path.starts_with('-') ? "./" + path : path);
}

void PrepareFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error && access(path.c_str(), W_OK | X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error)
    throw BadInput(
        fmt::format("cannot write to \"{}\": {}; name another folder", path, error.message()));
}

}  // namespace unplug::cli
