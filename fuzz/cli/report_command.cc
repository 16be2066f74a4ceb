#include "fuzz/cli/report_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/cli/campaign_flags.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/conclusion.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/output_folder.h"
#include "fuzz/cli/program_cases.h"
#include "fuzz/core/stored_files.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

struct LoadedShard {
  std::string folder;
  fuzz::CampaignState state;
  CampaignFlags flags;
};

using Shards = std::map<uint64_t, LoadedShard>;

void RequireOneCampaign(const LoadedShard& one, const LoadedShard& other) {
  std::optional<std::string> conflict = FirstConflict(one.state.flags, other.state.flags);
  if (one.flags.search.runs != other.flags.search.runs) conflict = "--runs";
  if (one.flags.ParseShard().count != other.flags.ParseShard().count) conflict = "number of shards";
  if (!conflict) return;
  throw BadInput(fmt::format(R"("{}" and "{}" are not of one campaign: they differ in their {})",
                             one.folder, other.folder, *conflict));
}

// One bad folder must not cost the others their report. Its shard then counts as missing.
std::optional<LoadedShard> LoadShard(const std::string& folder) try {
  std::optional<fuzz::CampaignState> state = LoadState(folder);
  if (!state && fs::exists(folder + kRunFile)) return std::nullopt;
  if (!state) throw BadInput(fmt::format("\"{}\" has no campaign.json", folder));
  LoadedShard shard{folder, std::move(*state)};
  shard.flags.FillFrom(shard.state.flags);
  for (fuzz::Group& group : shard.state.summary.findings)
    group.case_path = fs::path(folder) / "cases" / group.CaseName();
  return shard;
} catch (const BadInput& error) {
  fmt::print(stderr, "warning: {}; it is left out\n", error.what());
  return std::nullopt;
}

// The longer of two tries counts, with any finding that only the shorter has.
void KeepLonger(LoadedShard& kept, LoadedShard other) {
  const auto reach = [](const LoadedShard& one) {
    return std::pair(one.state.summary.runs, one.state.complete);
  };
  if (reach(other) > reach(kept)) std::swap(kept, other);
  std::vector<fuzz::Group>& groups = kept.state.summary.findings;
  for (const fuzz::Group& group : other.state.summary.findings) {
    if (std::ranges::count(groups, group.id, &fuzz::Group::id) == 0) groups.push_back(group);
  }
}

Shards LoadShards(const std::vector<std::string>& folders) {
  Shards shards;
  for (const std::string& folder : folders) {
    const std::optional<LoadedShard> shard = LoadShard(folder);
    if (!shard) continue;
    if (!shards.empty()) RequireOneCampaign(shards.begin()->second, *shard);
    const auto [kept, is_new] = shards.try_emplace(shard->flags.ParseShard().number, *shard);
    if (is_new) continue;
    KeepLonger(kept->second, *shard);
    fmt::print(stderr, "warning: shard {} is there twice, and only the runs of \"{}\" count\n",
               kept->first, kept->second.folder);
  }

  return shards;
}

// Stopping at a finding is a proper end, unless that finding has been accepted since.
bool HasEnded(const fuzz::CampaignState& state, const std::set<std::string>& accepted) {
  const auto fails = [&](const fuzz::Group& group) { return !accepted.contains(group.id); };
  return state.complete || (state.finished && std::ranges::any_of(state.summary.findings, fails));
}

fuzz::Summary Merge(const Shards& shards, const std::set<std::string>& accepted) {
  CampaignFlags flags = shards.begin()->second.flags;
  fuzz::Summary merged{.command = "report", .seed = shards.begin()->second.state.summary.seed};
  fuzz::Summary::Shards account{flags.ParseShard().count};
  for (uint64_t number = 1; number <= account.count; ++number) {
    if (!shards.contains(number)) {
      account.missing.push_back(number);
      continue;
    }
    const LoadedShard& shard = shards.at(number);
    fuzz::Summary summary = shard.state.summary;
    if (summary.obstacle.empty() && !HasEnded(shard.state, accepted))
      account.unfinished.push_back(number);
    if (summary.obstacle.empty() && summary.runs > 0 && summary.findings.empty() &&
        summary.tally.crash_states == 0)
      summary.obstacle = "no crash state was explored";
    if (!summary.obstacle.empty() && account.count > 1)
      summary.obstacle = fmt::format("in shard {}, {}", number, summary.obstacle);
    merged.Merge(summary);
  }
  merged.shards = std::move(account);
  flags.shard.clear();
  merged.flags = flags.AsWords();
  if (const StoredFlags& stored = shards.begin()->second.state.flags; stored.contains(kTestedBuild))
    merged.target = stored.at(kTestedBuild);
  return merged;
}

// What unplug run has stored in the folders. A damaged file is a run with no verdict.
std::vector<fuzz::CampaignState> LoadRuns(const std::vector<std::string>& folders) {
  std::vector<fuzz::CampaignState> runs;
  for (const std::string& folder : folders) {
    try {
      std::optional<fuzz::CampaignState> run = LoadState(folder, kRunFile);
      if (!run) continue;
      for (fuzz::Group& group : run->summary.findings)
        group.case_path = fs::path(folder) / "cases" / group.CaseName();
      runs.push_back(std::move(*run));
    } catch (const BadInput& error) {
      runs.push_back(
          {.summary = {.obstacle = fmt::format("a stored run cannot be read: {}", error.what())}});
    }
  }
  return runs;
}

void MergeRun(const fuzz::CampaignState& run, const std::set<std::string>& accepted,
              fuzz::Summary& merged) {
  merged.Merge(run.summary);
  if (run.summary.obstacle.empty() && !HasEnded(run, accepted))
    merged.AddObstacle("the search of a program did not come to its end; run it again");
}

void CopyCase(const fuzz::Group& group, const std::string& destination) {
  if (!fs::exists(group.case_path)) {
    fmt::print(stderr, "warning: {} is missing; {} to have it written again\n", group.case_path,
               group.evidence ? "repeat its run" : "resume its shard");
    return;
  }
  if (const std::string states = group.case_path + kStatesSuffix;
      fs::exists(states) &&
      fs::weakly_canonical(states) != fs::weakly_canonical(destination + kStatesSuffix))
    fs::copy_file(states, destination + kStatesSuffix, fs::copy_options::overwrite_existing);
  fuzz::WriteFileAtomically(destination, fuzz::ReadWholeFile(group.case_path, fuzz::kMaxCaseBytes));
}

// Inputs are named for their contents, so one that is there already is the same.
void MergeCorpus(const fs::path& from, const fs::path& to) {
  if (!fs::is_directory(from)) return;
  fuzz::PrepareFolder(to);
  for (const fs::directory_entry& input : fs::directory_iterator(from)) {
    const fs::path copy = to / input.path().filename();
    if (fs::is_regular_file(input.symlink_status()) && !fs::exists(copy))
      fuzz::WriteFileAtomically(copy, fuzz::ReadWholeFile(input.path(), fuzz::kMaxCaseBytes));
  }
}

}  // namespace

Exit ReportCommand::Run(const std::string& program) const {
  const Shards shards = LoadShards(folders);
  const std::vector<fuzz::CampaignState> runs = LoadRuns(folders);
  if (shards.empty() && runs.empty())
    throw BadInput("none of these is the --out folder of a campaign or a run");
  std::set<std::string> accepted(accept.begin(), accept.end());
  for (const auto& [number, shard] : shards)
    accepted.insert(shard.flags.accept.begin(), shard.flags.accept.end());
  for (const fuzz::CampaignState& run : runs) {
    for (const std::string& id : fuzz::SplitLines(fuzz::SettingOf(run.flags, "accept")))
      accepted.insert(id);
  }
  fuzz::Summary summary = shards.empty()
                              ? fuzz::Summary{.command = "report", .seed = runs[0].summary.seed}
                              : Merge(shards, accepted);
  if (shards.empty() && runs.size() == 1) summary.program_facts = runs[0].summary.program_facts;
  for (const fuzz::CampaignState& run : runs) MergeRun(run, accepted, summary);
  // With no campaign, there is no shard that such a folder could be missed as.
  if (shards.empty() && runs.size() < folders.size())
    summary.AddObstacle("a folder holds no result");

  const OutputFolder folder(out);
  std::error_code unknown;
  if (std::ranges::none_of(
          folders, [&](const std::string& one) { return fs::equivalent(one, out, unknown); }))
    folder.SetEarlierAside();
  const CampaignFlags flags = shards.empty() ? CampaignFlags() : shards.begin()->second.flags;
  for (const fuzz::Group& group : summary.findings) {
    SaveOrWarn(summary, summary.warnings, [&] {
      CopyCase(group, folder.CasePath(group));
      if (flags.postgres.is_target() && fs::exists(group.case_path))
        SaveScript(ReadCase(group.case_path), folder.CasePath(group));
    });
  }
  folder.Locate(summary);
  for (const auto& [number, shard] : shards)
    MergeCorpus(fs::path(shard.folder) / "corpus", fs::path(out) / "corpus");
  if (flags.guided) ReplayWithSanitizers(summary);
  Accept(accepted, summary);
  summary.program = fuzz::ShellQuote(program);
  SaveOrWarn(summary, summary.warnings, [&] { folder.WriteReports(summary); });
  AddToJobSummary(summary);
  return Conclude(summary, program, json);
}

}  // namespace unplug::cli
