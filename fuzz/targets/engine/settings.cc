#include "fuzz/targets/engine/settings.h"

#include "engine/sql/definitions.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/workload/copy_data.h"

namespace unplug::fuzz {
namespace {

// Says where any error of the input came from.
template <typename Read>
auto Blaming(const char* source, const Read& read) {
  try {
    return read();
  } catch (const engine::Error& error) {
    throw BadCase(fmt::format("{}: {}", source, error.what()));
  }
}

Settings EngineSettingsOf(const Flags& flags) {
  Settings settings = {{kOperationsSetting, SettingOf(flags, kOperationsFlag)}};
  const std::set<OperationKind> kinds = OperationsOf(settings);
  const std::string file = SettingOf(flags, "copy");
  const bool loads_file = kinds.contains(OperationKind::kCopyFile);
  if (file.empty() && loads_file)
    throw BadInput("--ops copy-file needs a file: add --copy FILE --columns '...'");
  if (!file.empty() && !kinds.empty() && !loads_file && !kinds.contains(OperationKind::kCopy))
    throw BadInput("--copy would never be loaded: add copy or copy-file to --ops");
  if (BugNamed(SettingOf(flags, kBugSetting)) != engine::Bug::kNone)
    settings[kBugSetting] = flags.at(kBugSetting);
  if (file.empty()) return settings;
  settings[kCopyDataSetting] = ReadWholeFile(file, UserFile::kMaxBytes);
  for (const char* name : {kColumnsSetting, kCopyOptionsSetting})
    settings[name] = SettingOf(flags, name);
  return settings;
}

}  // namespace

engine::Bug BugNamed(const std::string& name) {
  if (name.empty() || name == "none") return engine::Bug::kNone;
  return engine::kPlantedBugs
      .at(Choose("--bug", name, engine::kPlantedBugs, &engine::PlantedBug::name))
      .bug;
}

EngineTarget TargetFor(const Settings& settings) {
  const auto setting = [&](const char* name) { return SettingOf(settings, name); };
  EngineTarget::Options options{BugNamed(setting(kBugSetting)), OperationsOf(settings), nullptr,
                                settings};

  if (settings.contains(kCopyDataSetting)) {
    const engine::Schema schema =
        Blaming("--columns", [&] { return engine::ParseColumns(setting(kColumnsSetting)); });
    const engine::CopyOptions copy = Blaming(
        "--copy-options", [&] { return engine::ParseCopyOptions(setting(kCopyOptionsSetting)); });
    options.user_file = Blaming("--copy", [&] {
      return std::make_shared<const UserFile>(setting(kCopyDataSetting), schema, copy);
    });
  }
  return EngineTarget(options);
}

TargetKind EngineKind() {
  using enum Option::Type;
  constexpr int kDecides = Option::kDecidesRuns;
  return {
      .name = "engine",
      .operations = {kOperationNames.begin(), kOperationNames.end()},
      .make =
          [](const Settings& settings, const TargetContext&) {
            return std::make_unique<EngineTarget>(TargetFor(settings));
          },
      .options = {OperationsOption(),
                  {kBugSetting, kText, "NAME",
                   "Switch off one safeguard of the engine, such as no-page-image",
                   kDecides | Option::kOverridesCase},
                  {"copy", kText, "FILE", "Add this file to the COPY operations", Option::kShown,
                   kColumnsSetting, "", kCopyDataSetting, "copy data"},
                  {kColumnsSetting, kText, "SQL", "Its columns, such as 'a int, b text'", kDecides,
                   "copy"},
                  {kCopyOptionsSetting, kText, "SQL",
                   "Its COPY options, such as 'FORMAT csv, HEADER'", kDecides | Option::kMayBeEmpty,
                   "copy"},
                  {"guided", kSwitch, "",
                   "Let libFuzzer steer, and run new inputs under the sanitizers",
                   kDecides | Option::kNotForReplay},
                  {"corpus", kList, "DIR",
                   "Directory of its inputs; if repeated, only the first gains new ones (default: "
                   "corpus in --out)",
                   Option::kNotForReplay, "guided"}},
      .settings_of = EngineSettingsOf};
}

}  // namespace unplug::fuzz
