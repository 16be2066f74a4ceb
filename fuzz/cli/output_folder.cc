#include "fuzz/cli/output_folder.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "fuzz/cli/cases.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/progress.h"
#include "fuzz/core/json.h"
#include "fuzz/core/report/report.h"
#include "fuzz/core/stored_files.h"

namespace unplug::cli {
namespace {

constexpr size_t kMaxStateBytes = size_t{256} << 20;

namespace fs = std::filesystem;

// Each file that we write, with a pattern for how it begins, but for white space.
constexpr std::array<std::pair<const char*, const char*>, 6> kOwnFiles = {
    {{kCampaignFile, R"({"complete":*)"},
     {kRunFile, R"({"complete":*)"},
     {"/report.html", "<!doctypehtml>*<title>unplug:*"},
     {"/junit.xml", R"(<?xml*<testsuitename="unplug"*)"},
     {"/summary.md", "##*unplug:*|runs|crashstates|*"},
     {"/summary.json", R"({"format":*,"command":*)"}}};

void RefuseForeignFiles(const std::string& folder) {
  constexpr size_t kBytesLookedAt = 2048;
  for (const auto& [name, pattern] : kOwnFiles) {
    std::error_code unknown;
    const fs::file_status status = fs::symlink_status(folder + name, unknown);
    if (!fs::exists(status)) continue;
    std::string start(kBytesLookedAt, ' ');
    if (fs::is_regular_file(status))
      std::ifstream(folder + name).read(start.data(), std::ssize(start));
    std::erase_if(start, [](unsigned char c) { return std::isspace(c) != 0; });
    if (fs::is_regular_file(status) &&
        (fs::is_empty(folder + name) || fnmatch(pattern, start.c_str(), 0) == 0))
      continue;
    throw BadInput(
        fmt::format("\"{}{}\" would be overwritten, and unplug did not write it for this user; "
                    "name another --out",
                    folder, name));
  }
}

bool IsWorthKeeping(const std::string& folder, const char* file) try {
  const std::optional<fuzz::CampaignState> state = LoadState(folder, file);
  return state &&
         (!state->summary.findings.empty() || (!state->finished && state->summary.runs > 0));
} catch (const BadInput&) {
  // A later release may be able to read it.
  return true;
}

FilePtr Lock(const std::string& path) {
  RefuseForeignFiles(path);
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
  for (fuzz::Group& group : summary.findings) {
    if (fs::exists(CasePath(group))) PointAt(CasePath(group), group);
  }
}

void OutputFolder::SetEarlierAside() const {
  if (!IsWorthKeeping(path_, kCampaignFile) && !IsWorthKeeping(path_, kRunFile)) return;
  std::string aside;
  for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++number)
    aside = fmt::format("{}/earlier/{}", path_, number);
  fuzz::PrepareFolder(aside);
  // So unplug report and --resume work there.
  fs::create_directory_symlink("../../cases", aside + "/cases");
  for (const auto& [name, pattern] : kOwnFiles) {
    if (fs::exists(path_ + name)) fs::rename(path_ + name, aside + name);
  }
  // Guards against a power loss that keeps the new results, and not the old ones' new names.
  fuzz::SyncFolder(aside);
  fuzz::SyncFolder(path_);
  Tell(
      fmt::format("the earlier results are unfinished or have findings, and are now in {}", aside));
}

void OutputFolder::MakeWayForCampaign() const {
  SetEarlierAside();
  fs::remove(path_ + kRunFile);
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

void SaveOrWarn(const fuzz::Summary& summary, std::set<std::string>& warnings,
                const std::function<void()>& save) try {
  save();
} catch (const std::system_error& error) {
  if (summary.findings.empty()) throw;
  const std::string warning = fmt::format("not all is saved: {}", error.what());
  if (warnings.insert(warning).second) Tell("warning: " + warning);
}

void AddToJobSummary(const fuzz::Summary& summary) {
  const char* path = std::getenv("GITHUB_STEP_SUMMARY");
  if (path == nullptr || *path == '\0') return;
  if (!(std::ofstream(path, std::ios::app) << MarkdownReport(summary) << '\n' << std::flush))
    fmt::print(stderr, "warning: could not add to $GITHUB_STEP_SUMMARY, \"{}\"\n", path);
}

}  // namespace unplug::cli
