#include "cli/stored_flags.h"

#include <fmt/format.h>

#include "faults/model/hash.h"

namespace unplug::cli {

fuzz::Flags StoredForm(const fuzz::TargetKind& kind, fuzz::Flags flags,
                       const fuzz::Settings& settings, uint64_t seed) {
  for (const fuzz::Option& option : CampaignOptionsFor(kind)) {
    if (option.Has(fuzz::Option::kNotStored)) flags.erase(option.name);
    if (settings.contains(option.contents_setting))
      flags[option.digest_flag] =
          fmt::format("{:016x}", faults::Hash(settings.at(option.contents_setting)));
  }
  flags["seed"] = fmt::format("{:#x}", seed);
  flags["shard"] = fmt::format("{}/{}", ShardOf(flags).number, ShardOf(flags).count);
  flags["target"] = fuzz::SettingOf(settings, fuzz::kTargetSetting);
  return flags;
}

std::optional<std::string> FirstConflict(const fuzz::TargetKind& kind, const fuzz::Flags& one,
                                         const fuzz::Flags& other) {
  const auto differ = [&](const std::string& name) {
    return fuzz::SettingOf(one, name) != fuzz::SettingOf(other, name);
  };
  if (differ("target")) return "--target";
  // A default that is spelled out is no difference.
  const fuzz::FaultLimits limits = LimitsOf(one, kind.defaults);
  const fuzz::FaultLimits others = LimitsOf(other, kind.defaults);
  if (limits.faults != others.faults) return "--faults";
  if (limits.profile != others.profile || limits.draws_profile != others.draws_profile)
    return "--fs";
  for (const fuzz::Option& option : CampaignOptionsFor(kind)) {
    if (option.name == "faults" || option.name == "fs") continue;
    if (option.Has(fuzz::Option::kDecidesRuns) && differ(option.name))
      return (option.Has(fuzz::Option::kNoFlag) ? "" : "--") + option.name;
    if (differ(option.digest_flag)) return "--" + option.digest_flag;
  }
  if (one.contains(kTestedBuild) && other.contains(kTestedBuild) && differ(kTestedBuild))
    return "version of " + one.at(kTestedBuild).substr(0, one.at(kTestedBuild).find(' '));
  return std::nullopt;
}

std::string CommandOf(const fuzz::TargetKind& kind, fuzz::Flags stored) {
  if (stored.contains(kStartedAs)) return stored.at(kStartedAs);
  if (ShardOf(stored).count == 1) stored.erase("shard");
  return "unplug fuzz" + FlagsAsWords(CampaignOptionsFor(kind), stored);
}

}  // namespace unplug::cli
