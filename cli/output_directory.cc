#include "cli/output_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "cli/conclusion.h"
#include "cli/exit.h"
#include "cli/progress.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/report/json.h"
#include "fuzz/report/report.h"

namespace unplug::cli {
namespace {

constexpr const char* kCampaignFile = "/campaign.json";
constexpr size_t kMaxStateBytes = size_t{256} << 20;

namespace fs = std::filesystem;

// Each file that we write, with a pattern for how it begins, but for white space.
constexpr std::array<std::pair<const char*, const char*>, 5> kOwnFiles = {
    {{kCampaignFile, R"({"complete":*)"},
     {"/report.html", "<!doctypehtml>*<title>unplug:*"},
     {"/junit.xml", R"(<?xml*<testsuitename="unplug"*)"},
     {"/summary.md", "##*unplug:*|runs|crashstates|*"},
     {"/summary.json", R"({"format":*,"command":*)"}}};

void RefuseForeignFiles(const std::string& dir) {
  constexpr size_t kBytesLookedAt = 2048;
  for (const auto& [name, pattern] : kOwnFiles) {
    std::error_code unknown;
    const fs::file_status status = fs::symlink_status(dir + name, unknown);
    if (!fs::exists(status)) continue;
    std::string start(kBytesLookedAt, ' ');
    if (fs::is_regular_file(status))
      std::ifstream(dir + name).read(start.data(), std::ssize(start));
    std::erase_if(start, [](unsigned char c) { return std::isspace(c) != 0; });
    if (fs::is_regular_file(status) &&
        (fs::is_empty(dir + name) || fnmatch(pattern, start.c_str(), 0) == 0))
      continue;
    throw BadInput(
        fmt::format("\"{}{}\" would be overwritten, and unplug did not write it for this user; "
                    "name another --out",
                    dir, name));
  }
}

bool IsWorthKeeping(const std::string& dir) try {
  const std::optional<fuzz::CampaignState> state = LoadState(dir);
  return state &&
         (!state->summary.findings.empty() ||
          (!state->finished && state->summary.tally.crash_states + state->summary.runs > 0));
} catch (const BadInput&) {
  // A later release may be able to read it.
  return true;
}

FilePtr Lock(const std::string& path) {
  RefuseForeignFiles(path);
  fuzz::PrepareDirectory(path + "/cases");
  FilePtr dir(std::fopen(path.c_str(), "re"), &std::fclose);
  // The workers of a campaign that was just killed take a moment to go. A file system without locks
  // is no reason to stop.
  for (int attempt = 0;
       dir && flock(fileno(dir.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++attempt) {
    if (attempt == 200)
      throw BadInput(
          fmt::format("another campaign is writing to \"{}\"; give this one its own --out", path));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return dir;
}

}  // namespace

OutputDirectory::OutputDirectory(std::string path) : path_(std::move(path)), lock_(Lock(path_)) {}

std::string OutputDirectory::CasePath(const fuzz::Group& group) const {
  return std::filesystem::path(path_) / "cases" / group.CaseName();
}

void OutputDirectory::Locate(fuzz::Report& report, const std::string& program) const {
  for (const fuzz::Group& group : report.findings) {
    if (fs::exists(CasePath(group))) report.links[group.id] = LinksTo(CasePath(group), program);
  }
}

void OutputDirectory::SetEarlierAside() const {
  if (!IsWorthKeeping(path_)) return;
  std::string aside;
  for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++number)
    aside = fmt::format("{}/earlier/{}", path_, number);
  fuzz::PrepareDirectory(aside);
  // So unplug report and --resume work there.
  fs::create_directory_symlink("../../cases", aside + "/cases");
  for (const auto& [name, pattern] : kOwnFiles) {
    if (fs::exists(path_ + name)) fs::rename(path_ + name, aside + name);
  }
  // Guards against a power loss that keeps the new results, and not the old ones' new names.
  fuzz::SyncDirectory(aside);
  fuzz::SyncDirectory(path_);
  Tell(
      fmt::format("the earlier results are unfinished or have findings, and are now in {}", aside));
}

void OutputDirectory::SaveState(const fuzz::CampaignState& state) const {
  fuzz::WriteFileAtomically(path_ + kCampaignFile, EncodeState(state));
}

void OutputDirectory::WriteReports(const fuzz::Report& report) const {
  fuzz::WriteFileAtomically(path_ + "/report.html", HtmlReport(report));
  fuzz::WriteFileAtomically(path_ + "/junit.xml", JunitReport(report));
  fuzz::WriteFileAtomically(path_ + "/summary.md", MarkdownReport(report));
  fuzz::WriteFileAtomically(path_ + "/summary.json", SummaryJson(report));
}

ExecOutput::ExecOutput(std::string path) : path_(std::move(path)) {
  RefuseForeignFiles(path_);
  fs::path existing = fs::absolute(path_);
  while (!fs::exists(existing)) existing = existing.parent_path();
  if (!fs::is_directory(existing) || access(existing.c_str(), W_OK | X_OK) != 0)
    throw BadInput(fmt::format("cannot write to \"{}\"; name another --out", path_));
}

void ExecOutput::Log(const std::string& lines) {
  const std::string path = path_ + "/power-losses.log";
  if (!log_) {
    fs::create_directories(path_);
    log_ = faults::Descriptor(
        faults::Checked(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
                             S_IRUSR | S_IWUSR),
                        "write", path));
  }
  errno = ENOSPC;  // of a short write
  if (write(log_.get(), lines.data(), lines.size()) != std::ssize(lines))
    faults::ThrowErrno("write", path);
}

void ExecOutput::WriteReports(const fuzz::ExecReport& report) const {
  fuzz::PrepareDirectory(path_);
  fuzz::WriteFileAtomically(path_ + "/report.html", HtmlReport(report));
  fuzz::WriteFileAtomically(path_ + "/summary.json", SummaryJson(report));
}

std::optional<fuzz::CampaignState> LoadState(const std::string& dir) try {
  if (!std::filesystem::exists(dir + kCampaignFile)) return std::nullopt;
  return fuzz::DecodeState(fuzz::ReadWholeFile(dir + kCampaignFile, kMaxStateBytes));
} catch (const std::invalid_argument& error) {
  throw BadInput(fmt::format("{}{}: {}", dir, kCampaignFile, error.what()));
}

void SaveOrWarn(const fuzz::Summary& summary, std::set<std::string>& warnings,
                const std::function<void()>& save) try {
  save();
} catch (const std::system_error& error) {
  if (summary.findings.empty()) throw;
  Warn(fmt::format("not all is saved: {}", error.what()), warnings);
}

void AddToJobSummary(const std::string& markdown) {
  const char* path = std::getenv("GITHUB_STEP_SUMMARY");
  if (path == nullptr || *path == '\0') return;
  if (!(std::ofstream(path, std::ios::app) << markdown << '\n' << std::flush))
    fmt::print(stderr, "warning: could not add to $GITHUB_STEP_SUMMARY, \"{}\"\n", path);
}

}  // namespace unplug::cli
