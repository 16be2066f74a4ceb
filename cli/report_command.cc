// unplug report.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/conclusion.h"
#include "cli/guidance.h"
#include "cli/output_directory.h"
#include "cli/progress.h"
#include "cli/stored_flags.h"
#include "fuzz/case/case_store.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/report/report.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

struct LoadedShard {
  std::string dir;
  fuzz::CampaignState state;
  const fuzz::TargetKind* kind = nullptr;
  std::map<std::string, std::string> cases;  // their paths, by id
};

using Shards = std::map<uint64_t, LoadedShard>;

void RequireOneCampaign(const LoadedShard& one, const LoadedShard& other) {
  std::optional<std::string> conflict =
      FirstConflict(*one.kind, one.state.flags, other.state.flags);
  if (fuzz::SettingOf(one.state.flags, "runs") != fuzz::SettingOf(other.state.flags, "runs"))
    conflict = "--runs";
  if (ShardOf(one.state.flags).count != ShardOf(other.state.flags).count)
    conflict = "number of shards";
  if (!conflict) return;
  throw BadInput(fmt::format(R"("{}" and "{}" are not of one campaign: they differ in their {})",
                             one.dir, other.dir, *conflict));
}

// One bad directory must not cost the others their report. Its shard then counts as missing.
std::optional<LoadedShard> LoadShard(const Invocation& invocation, const std::string& dir) try {
  std::optional<fuzz::CampaignState> state = LoadState(dir);
  if (!state) throw BadInput(fmt::format("\"{}\" has no campaign.json", dir));
  LoadedShard shard{dir, std::move(*state)};
  shard.kind = invocation.FindTarget(fuzz::SettingOf(shard.state.flags, "target"));
  if (shard.kind == nullptr)
    throw BadInput(fmt::format("\"{}\" is of a target that this unplug lacks", dir));
  for (const fuzz::Group& group : shard.state.summary.findings)
    shard.cases[group.id] = fs::path(dir) / "cases" / group.CaseName();
  return shard;
} catch (const BadInput& error) {
  fmt::print(stderr, "warning: {}; it is left out\n", error.what());
  return std::nullopt;
}

// The longer of two tries counts, with any finding that only the shorter has.
void KeepLonger(LoadedShard& kept, LoadedShard other) {
  const auto reach = [](const LoadedShard& one) {
    return std::tuple(one.state.summary.runs, one.state.complete,
                      one.state.summary.tally.crash_states);
  };
  if (reach(other) > reach(kept)) std::swap(kept, other);
  kept.cases.merge(other.cases);
  std::vector<fuzz::Group>& groups = kept.state.summary.findings;
  for (const fuzz::Group& group : other.state.summary.findings) {
    if (std::ranges::count(groups, group.id, &fuzz::Group::id) == 0) groups.push_back(group);
  }
}

Shards LoadShards(const Invocation& invocation) {
  Shards shards;
  for (const std::string& dir : invocation.operands) {
    const std::optional<LoadedShard> shard = LoadShard(invocation, dir);
    if (!shard) continue;
    if (!shards.empty()) RequireOneCampaign(shards.begin()->second, *shard);
    const auto [kept, is_new] = shards.try_emplace(ShardOf(shard->state.flags).number, *shard);
    if (is_new) continue;
    KeepLonger(kept->second, *shard);
    fmt::print(stderr, "warning: shard {} is there twice, and only the runs of \"{}\" count\n",
               kept->first, kept->second.dir);
  }

  return shards;
}

// Stopping at a finding is a proper end, unless that finding has been accepted since.
bool HasEnded(const fuzz::CampaignState& state, const std::set<std::string>& accepted) {
  return state.complete || (state.finished && state.summary.HasFindingBeside(accepted));
}

fuzz::Report Merge(const Shards& shards, const std::set<std::string>& accepted) {
  const LoadedShard& first = shards.begin()->second;
  fuzz::Flags flags = first.state.flags;
  fuzz::Report merged{{.command = "report", .seed = first.state.summary.seed}};
  fuzz::ShardCount account{ShardOf(flags).count};
  for (uint64_t number = 1; number <= account.count; ++number) {
    if (!shards.contains(number)) {
      account.missing.push_back(number);
      continue;
    }
    const LoadedShard& shard = shards.at(number);
    fuzz::Summary summary = shard.state.summary;
    if (summary.error.empty() && !HasEnded(shard.state, accepted))
      account.unfinished.push_back(number);
    if (summary.error.empty() && summary.runs > 0 && summary.findings.empty() &&
        summary.tally.crash_states == 0)
      summary.error = "no crash state was explored";
    if (!summary.error.empty() && account.count > 1)
      summary.error = fmt::format("in shard {}, {}", number, summary.error);
    merged.Merge(summary);
  }
  merged.shards = std::move(account);
  flags.erase("shard");
  merged.invocation = CommandOf(*first.kind, flags);
  merged.build = fuzz::SettingOf(flags, kTestedBuild);
  return merged;
}

// Copies the case of the shard whose finding the merged group shows.
void CopyCaseOf(const fuzz::Group& group, const Shards& shards, const std::string& destination) {
  std::string source;
  for (const auto& [number, shard] : shards) {
    const std::vector<fuzz::Group>& groups = shard.state.summary.findings;
    const auto own = std::ranges::find(groups, group.id, &fuzz::Group::id);
    if (own != groups.end() && source.empty() && own->shown().run == group.shown().run &&
        own->shown().story == group.shown().story)
      source = shard.cases.at(group.id);
  }
  if (fs::exists(source)) return fuzz::CopyCase(source, destination);
  Tell(fmt::format("warning: {} is missing; {} to have it written again", source,
                   group.counts_states() ? "repeat its run" : "resume its shard"));
}

// Inputs are named for their contents, so one that is there already is the same.
void MergeCorpus(const fs::path& from, const fs::path& to) {
  if (!fs::is_directory(from)) return;
  fuzz::PrepareDirectory(to);
  for (const fs::directory_entry& input : fs::directory_iterator(from)) {
    const fs::path copy = to / input.path().filename();
    if (fs::is_regular_file(input.symlink_status()) && !fs::exists(copy))
      fuzz::WriteFileAtomically(copy, fuzz::ReadWholeFile(input.path(), fuzz::kMaxCaseBytes));
  }
}

}  // namespace

Exit ReportCommand(const Invocation& invocation) {
  const Shards shards = LoadShards(invocation);
  if (shards.empty()) throw BadInput("none of these is the --out directory of a campaign or a run");
  std::set<std::string> accepted = AcceptedIds(invocation.flags);
  for (const auto& [number, shard] : shards) accepted.merge(AcceptedIds(shard.state.flags));
  fuzz::Report report = Merge(shards, accepted);
  // With one share in all, there is no shard that such a directory could be missed as.
  const auto holds_result = [](const std::string& dir) {
    return fs::exists(dir + "/campaign.json");
  };
  if (report.shards->count == 1 && !std::ranges::all_of(invocation.operands, holds_result))
    report.AddError("a directory holds no result");

  const std::string path = OutOf(invocation.flags);
  const OutputDirectory out(path);
  std::error_code unknown;
  if (std::ranges::none_of(invocation.operands, [&](const std::string& dir) {
        return fs::equivalent(dir, path, unknown);
      }))
    out.SetEarlierAside();
  for (const fuzz::Group& group : report.findings)
    SaveOrWarn(report, report.warnings, [&] { CopyCaseOf(group, shards, out.CasePath(group)); });
  out.Locate(report, invocation.program());
  for (const auto& [number, shard] : shards)
    MergeCorpus(fs::path(shard.dir) / "corpus", fs::path(path) / "corpus");
  if (fuzz::IsGiven(shards.begin()->second.state.flags, "guided")) ReplayWithSanitizers(report);
  Accept(accepted, report);
  SaveOrWarn(report, report.warnings, [&] { out.WriteReports(report); });
  AddToJobSummary(MarkdownReport(report));
  return Conclude(report, invocation.flags);
}

}  // namespace unplug::cli
