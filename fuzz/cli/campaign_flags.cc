#include "fuzz/cli/campaign_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/cli/exit.h"
#include "fuzz/cli/flag_text.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/engine/settings.h"
#include "fuzz/targets/postgres/saved_state.h"

namespace unplug::cli {
namespace {

constexpr uint64_t kMaxShards = 10'000;

// Calls visit(name, member) for each flag that is kept as it was given.
template <typename Flags, typename Visit>
void ForEachFlag(Flags& flags, const Visit& visit) {
  visit("seed", flags.search.seed);
  visit("runs", flags.search.runs);
  visit("time", flags.search.time);
  visit("faults", flags.run.faults);
  visit("fs", flags.run.profile);
  visit("ops", flags.run.operations);
  visit("bug", flags.run.bug);
  visit("copy", flags.run.copy_file);
  visit("columns", flags.run.columns);
  visit("copy-options", flags.run.copy_options);
  visit("target", flags.postgres.target);
  visit("pg-bin", flags.postgres.bin);
  visit("pg-set", flags.postgres.settings);
  visit("pg-init", flags.postgres.init);
  visit("branch", flags.postgres.branch);
  visit("shard", flags.shard);
  visit("accept", flags.accept);
  visit("corpus", flags.corpus);
  visit("guided", flags.guided);
  visit("keep-going", flags.keep_going);
  visit("no-shrink", flags.no_shrink);
}

constexpr FlagText kStoredFlagText{'\n', false};

}  // namespace

StoredFlags CampaignFlags::Store(uint64_t seed, const fuzz::Settings& settings) const {
  StoredFlags stored;
  ForEachFlag(*this, [&](const char* name, const auto& value) {
    stored[name] = kStoredFlagText.Of(value);
  });
  stored["seed"] = fmt::format("{:#x}", seed);
  stored["shard"] = fmt::format("{}/{}", ParseShard().number, ParseShard().count);
  if (!postgres.is_target() && run.Limits().profile == &faults::kPosix) stored["fs"] = "";
  if (!postgres.is_target()) stored["target"] = "";
  // The file may lie elsewhere on another machine, and may have changed where it lies.
  for (const auto& [name, setting] : {std::pair("copy data", fuzz::kCopyDataSetting),
                                      std::pair("pg-init script", fuzz::postgres::kInitSetting)}) {
    if (settings.contains(setting))
      stored[name] = fmt::format("{:016x}", faults::Hash(settings.at(setting)));
  }
  return stored;
}

void CampaignFlags::FillFrom(const StoredFlags& stored) {
  const SearchFlags given = search;
  // New ids add to the old.
  kStoredFlagText.Read(fuzz::SettingOf(stored, "accept"), accept);
  std::ranges::sort(accept);
  accept.erase(std::unique(accept.begin(), accept.end()), accept.end());
  ForEachFlag(*this, [&](const char* name, auto& value) {
    if (kStoredFlagText.Of(value).empty())
      kStoredFlagText.Read(fuzz::SettingOf(stored, name), value);
  });
  // Either one replaces the old length.
  if (given.runs.empty() && given.time.empty()) return;
  search.runs = given.runs;
  search.time = given.time;
}

fuzz::Shard CampaignFlags::ParseShard() const {
  if (shard.empty()) return {};
  const size_t slash = shard.find('/');
  if (slash == std::string::npos)
    throw BadInput(fmt::format("--shard takes I/N, such as 2/4, and not \"{}\"", shard));
  const uint64_t count =
      fuzz::ParseCount(shard.substr(slash + 1), "the N of --shard I/N", kMaxShards);
  return {fuzz::ParseCount(shard.substr(0, slash), "the I of --shard I/N", count), count};
}

std::string CampaignFlags::AsWords() const {
  return postgres.AsWords() + run.AsWords() + (guided ? " --guided" : "") +
         (ParseShard().count > 1 ? " --shard " + shard : "");
}

std::optional<std::string> FirstConflict(const StoredFlags& one, const StoredFlags& other) {
  for (const char* name : {"seed", "faults", "fs", "ops", "bug", "columns", "copy-options",
                           "copy data", "guided", "target", "pg-set", "pg-init script"}) {
    if (fuzz::SettingOf(one, name) != fuzz::SettingOf(other, name))
      return fmt::format("--{}", name);
  }
  if (one.contains(kTestedBuild) && other.contains(kTestedBuild) &&
      one.at(kTestedBuild) != other.at(kTestedBuild))
    return "version of PostgreSQL";
  return std::nullopt;
}

}  // namespace unplug::cli
