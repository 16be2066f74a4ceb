#include "fuzz/cli/output_folder.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "fuzz/cli/cases.h"
#include "fuzz/cli/exit.h"
#include "fuzz/core/json.h"
#include "fuzz/core/report/report.h"
#include "fuzz/core/stored_files.h"

namespace unplug::cli {
namespace {

constexpr size_t kMaxStateBytes = size_t{256} << 20;

FilePtr Lock(const std::string& path) {
  fuzz::PrepareFolder(path + "/cases");
  FilePtr folder(std::fopen(path.c_str(), "re"), &std::fclose);
  // The workers of a campaign that was just killed take a moment to go. A file system without locks
  // is no reason to stop.
  for (int attempt = 0;
       folder && flock(fileno(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++attempt) {
    if (attempt == 200)
      throw BadInput(
          fmt::format("another campaign is writing to \"{}\"; give this one its own --out", path));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return folder;
}

}  // namespace

OutputFolder::OutputFolder(std::string path) : path_(std::move(path)), lock_(Lock(path_)) {}

std::string OutputFolder::CasePath(const fuzz::Group& group) const {
  return std::filesystem::path(path_) / "cases" / group.CaseName();
}

void OutputFolder::Locate(fuzz::Summary& summary) const {
  for (fuzz::Group& group : summary.findings) PointAt(CasePath(group), group);
}

void OutputFolder::MakeWayForCampaign() const try {
  std::filesystem::remove(path_ + kRunFile);
  const std::optional<fuzz::CampaignState> state = LoadState(path_);
  if (!state || state->finished || state->summary.runs == 0) return;
  const std::string aside = path_ + "/campaign.interrupted.json";
  fuzz::WriteFileAtomically(aside, EncodeState(*state));
  fmt::print(stderr,
             "warning: without --resume this replaces a campaign that was cut off after {} runs; "
             "to get that back, move {} to campaign.json\n",
             state->summary.runs, aside);
} catch (const BadInput& error) {
  fmt::print(stderr, "warning: replacing {}\n", error.what());
}

void OutputFolder::SaveState(const fuzz::CampaignState& state, const char* file) const {
  fuzz::WriteFileAtomically(path_ + file, EncodeState(state));
}

void OutputFolder::WriteReports(const fuzz::Summary& summary) const {
  fuzz::WriteFileAtomically(path_ + "/report.html", HtmlReport(summary));
  fuzz::WriteFileAtomically(path_ + "/junit.xml", JunitReport(summary));
  fuzz::WriteFileAtomically(path_ + "/summary.md", MarkdownReport(summary));
  fuzz::WriteFileAtomically(path_ + "/summary.json", SummaryJson(summary));
}

std::optional<fuzz::CampaignState> LoadState(const std::string& folder, const char* file) try {
  if (!std::filesystem::exists(folder + file)) return std::nullopt;
  return fuzz::DecodeState(fuzz::ReadWholeFile(folder + file, kMaxStateBytes));
} catch (const std::invalid_argument& error) {
  throw BadInput(fmt::format("{}{}: {}", folder, file, error.what()));
}

void AddToJobSummary(const fuzz::Summary& summary) {
  const char* path = std::getenv("GITHUB_STEP_SUMMARY");
  if (path == nullptr || *path == '\0') return;
  if (!(std::ofstream(path, std::ios::app) << MarkdownReport(summary) << '\n' << std::flush))
    fmt::print(stderr, "warning: could not add to $GITHUB_STEP_SUMMARY, \"{}\"\n", path);
}

}  // namespace unplug::cli
