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
  // Makes the folder, and keeps other campaigns out of it. Throws BadInput.
  explicit OutputFolder(std::string path);

  std::string CasePath(const fuzz::Group& group) const;
  // Has the groups' commands name their cases here.
  void Locate(fuzz::Summary& summary) const;
  // Before a new campaign, which takes the place of all earlier results. Keeps the state of one
  // that was cut off, and says how to get it back.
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

// Adds the Markdown report to the page of a GitHub Actions job, if this is one.
void AddToJobSummary(const fuzz::Summary& summary);

}  // namespace unplug::cli
