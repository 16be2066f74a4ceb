// The folder of --out.
#pragma once

#include "fuzz/cli/streams.h"
#include "fuzz/core/encoding.h"

namespace unplug::cli {

// What unplug fuzz and unplug run store, for --resume and unplug report.
inline constexpr const char* kCampaignFile = "/campaign.json";
inline constexpr const char* kRunFile = "/run.json";

// Each file is replaced in one step and durably, so a power loss leaves the old one or the new.
class OutputFolder {
 public:
  // Makes the folder, and keeps other campaigns out of it. Throws BadInput, also if it has
  // a file of one of our names that we did not write.
  explicit OutputFolder(std::string path);

  std::string CasePath(const fuzz::Group& group) const;
  // Has the groups' commands name their cases here.
  void Locate(fuzz::Summary& summary) const;
  // Before new results. If those that are here are unfinished or have findings, moves their state
  // and reports into earlier/N, and says so.
  void SetEarlierAside() const;
  // The same before a new campaign, which also takes the place of a run that has passed.
  void MakeWayForCampaign() const;
  void SaveState(const fuzz::CampaignState& state, const char* file = kCampaignFile) const;
  // summary.json, report.html, junit.xml and summary.md.
  void WriteReports(const fuzz::Summary& summary) const;

 private:
  std::string path_;
  FilePtr lock_;
};

// Nothing if the folder has no such file. Throws BadInput for one that cannot be used.
std::optional<fuzz::CampaignState> LoadState(const std::string& folder,
                                             const char* file = kCampaignFile);

// Calls `save`. If that fails for lack of space or rights, a finding must still be printed, so with
// one in `summary` it only adds a warning.
void SaveOrWarn(const fuzz::Summary& summary, std::set<std::string>& warnings,
                const std::function<void()>& save);

// Adds the Markdown report to the page of a GitHub Actions job, if this is one.
void AddToJobSummary(const fuzz::Summary& summary);

}  // namespace unplug::cli
