// The folder of --out.
#pragma once

#include "fuzz/cli/streams.h"
#include "fuzz/core/encoding.h"

namespace unplug::cli {

// Each file is replaced in one step and durably, so a power loss leaves the old one or the new.
class OutputFolder {
 public:
  // Makes the folder, and keeps other campaigns out of it. Throws BadInput.
  explicit OutputFolder(std::string path);

  std::string CasePath(const fuzz::Group& group) const;
  // Has the groups' commands name their cases here.
  void Locate(fuzz::Summary& summary) const;
  // Before a new campaign: keeps the state of one that was cut off, and says how to get it back.
  void SetInterruptedAside() const;
  void SaveState(const fuzz::CampaignState& state) const;
  // summary.json, report.html, junit.xml and summary.md.
  void WriteReports(const fuzz::Summary& summary) const;

 private:
  std::string path_;
  FilePtr lock_;
};

// Nothing if no campaign has written to the folder. Throws BadInput for a file that cannot be used.
std::optional<fuzz::CampaignState> LoadState(const std::string& folder);

// Adds the Markdown report to the page of a GitHub Actions job, if this is one.
void AddToJobSummary(const fuzz::Summary& summary);

}  // namespace unplug::cli
