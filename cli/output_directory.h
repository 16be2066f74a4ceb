// The directory of --out.
#pragma once

#include "cli/streams.h"
#include "fuzz/report/conclusion.h"
#include "fuzz/report/power_losses.h"
#include "fuzz/search/encoding.h"

namespace unplug::cli {

// Each file is replaced in one step and durably, so a power loss leaves the old one or the new.
class OutputDirectory {
 public:
  // Makes the directory, and keeps other campaigns out of it. Throws BadInput, also if it has
  // a file of one of our names that we did not write.
  explicit OutputDirectory(std::string path);

  std::string CasePath(const fuzz::Group& group) const;
  // Gives the report links to those of its cases that are here.
  void Locate(fuzz::Report& report, const std::string& program) const;

  // Makes way for new results. If those that are here are unfinished or have findings, moves their
  // state and reports into earlier/N, and says so.
  void SetEarlierAside() const;
  // Writes campaign.json, for --resume and unplug report.
  void SaveState(const fuzz::CampaignState& state) const;
  // Writes summary.json, report.html, junit.xml and summary.md.
  void WriteReports(const fuzz::Report& report) const;

 private:
  std::string path_;
  FilePtr lock_;
};

// The same directory, for `unplug exec`. It is made only when there is something to write, since
// the command may look at what lies beside it. Several of them may share it.
class ExecOutput {
 public:
  // Throws BadInput if it cannot be written to, or has a file of one of our names that we did not
  // write.
  explicit ExecOutput(std::string path);

  // Adds lines to power-losses.log.
  void Log(const std::string& lines);
  // Writes summary.json and report.html.
  void WriteReports(const fuzz::ExecReport& report) const;

 private:
  std::string path_;
  faults::Descriptor log_;
};

// Reads campaign.json. Returns nothing if the directory has none. Throws BadInput for one that
// cannot be used.
std::optional<fuzz::CampaignState> LoadState(const std::string& dir);

// Calls `save`. If that fails for lack of space or rights, a finding must still be printed, so with
// one in `summary` it only adds a warning.
void SaveOrWarn(const fuzz::Summary& summary, std::set<std::string>& warnings,
                const std::function<void()>& save);

// Adds a report in Markdown to the page of a GitHub Actions job, if this is one.
void AddToJobSummary(const std::string& markdown);

}  // namespace unplug::cli
