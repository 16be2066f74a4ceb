#include "fuzz/targets/engine/settings.h"

#include <algorithm>
#include <sstream>

#include "engine/sql/definitions.h"
#include "fuzz/targets/engine/copy_data.h"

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

engine::Bug BugNamed(const std::string& name) {
  if (name.empty() || name == "none") return engine::Bug::kNone;
  const auto* exhibit = std::ranges::find(engine::kExhibits, name, &engine::Exhibit::name);
  if (exhibit == engine::kExhibits.end())
    throw BadCase(fmt::format("the museum has no \"{}\"; `unplug bugs` lists it all", name));
  return exhibit->bug;
}

}  // namespace

std::set<OperationKind> OperationsOf(const Settings& settings) {
  std::set<OperationKind> kinds;
  std::istringstream names(SettingOf(settings, kOperationsSetting));
  for (std::string name; names >> name;) {
    const auto* kind = std::ranges::find(kOperationNames, name);
    if (kind == kOperationNames.end()) throw BadCase(fmt::format("\"{}\" is no operation", name));
    kinds.insert(static_cast<OperationKind>(kind - kOperationNames.begin()));
  }
  return kinds;
}

EngineTarget TargetFor(const Settings& settings) {
  const auto setting = [&](const char* name) { return SettingOf(settings, name); };
  EngineTarget::Options options{BugNamed(setting(kBugSetting)), OperationsOf(settings)};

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

Settings SettingsOfCase(Settings settings, const Run& run) {
  settings.erase(kOperationsSetting);
  if (!LoadsUserFile(run))
    std::erase_if(settings, [](const auto& setting) { return setting.first != kBugSetting; });
  return settings;
}

}  // namespace unplug::fuzz
