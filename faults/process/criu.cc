#include "faults/process/criu.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>

#include "faults/system/real_directory.h"
#include "faults/system/tool.h"

namespace unplug::faults {
namespace {

std::string NameOfShared(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  if (isatty(descriptor) != 0) return fmt::format("tty[{:x}:{:x}]", status.st_rdev, status.st_dev);
  if (S_ISSOCK(status.st_mode)) return fmt::format("socket:[{}]", status.st_ino);
  if (ReadLink(fmt::format("/proc/self/fd/{}", descriptor)).value_or("").starts_with("pipe:"))
    return fmt::format("pipe:[{}]", status.st_ino);
  std::ifstream info(fmt::format("/proc/self/fdinfo/{}", descriptor));
  uint64_t mount = 0;
  for (std::string word; info >> word && word != "mnt_id:";) {
  }
  info >> mount;
  return fmt::format("file[{:x}:{:x}]", mount, status.st_ino);
}

// The first error of its log, without CRIU's time and source line. It goes on after one about its
// own limits.
std::string FirstError(const std::string& log) {
  static const std::regex kError(R"(Error \([^)]*\): *(.*))");
  std::ifstream lines(log);
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (std::regex_search(line, match, kError) && !match.str(1).starts_with("rlimit:"))
      return match[1];
  }
  return "";
}

}  // namespace

Dump::Dump(std::string criu, const std::string& scratch, const PidNamespace& pid_namespace,
           const std::optional<User>& user, const std::vector<int>& shared)
    : criu_(std::move(criu)), dir_(ScratchDirectory::Within{scratch}) {
  std::vector<std::string> arguments = {"dump", "--tree", std::to_string(pid_namespace.first()),
                                        "--leave-stopped", "--ghost-limit=256M"};
  for (const int descriptor : shared) {
    const std::string& name = shared_names_.emplace_back(NameOfShared(descriptor));
    if (name.starts_with("pipe:")) continue;
    arguments.push_back("--external=" + (name.starts_with("socket:")
                                             ? "unix" + name.substr(name.find('['))
                                             : name));
  }
  // To read another user's limits, root needs a capability that containers often withhold.
  const bool as_user =
      user && user->id != geteuid() && prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE) != 1;
  if (as_user) arguments.emplace_back("--unprivileged");
  const auto prepare = [&] {
    return pid_namespace.EnterMounts() && (!as_user || BecomeWithCapabilities(*user));
  };
  pid_namespace.UnmountProc();
  try {
    Run(std::move(arguments), prepare);
  } catch (const CriuError&) {
    pid_namespace.MountProc();
    throw;
  }
  pid_namespace.MountProc();
}

pid_t Dump::Restore(const std::vector<int>& shared) const {
  const std::string number_file = dir_.path() + "/first";
  unlink(number_file.c_str());
  std::vector<std::string> arguments = {"restore", "--restore-detached", "--restore-sibling",
                                        "--leave-stopped", "--pidfile=" + number_file};
  // Copies, since CRIU has standard streams of its own.
  std::vector<Descriptor> copies;
  std::set<std::string> given;
  for (size_t index = 0; index < shared_names_.size(); ++index) {
    if (!given.insert(shared_names_[index]).second) continue;
    copies.emplace_back(fcntl(shared.at(index), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    arguments.push_back(
        fmt::format("--inherit-fd=fd[{}]:{}", copies.back().get(), shared_names_[index]));
  }
  Run(std::move(arguments), [&] {
    for (const Descriptor& copy : copies) fcntl(copy.get(), F_SETFD, 0);
    return KeepMountsApart();
  });
  pid_t first = 0;
  if (!(std::ifstream(number_file) >> first)) throw CriuError("criu restore named no process");
  return first;
}

void Dump::Run(std::vector<std::string> arguments, const std::function<bool()>& prepare) const {
  const std::string action = arguments.at(0);
  arguments.insert(arguments.begin(), {"criu", "--no-default-config"});
  arguments.insert(arguments.end(), {"--images-dir", dir_.path(), "--log-file=log", "--file-locks",
                                     "--manage-cgroups=ignore"});
  const auto [status, messages] = RunTool({criu_, std::move(arguments)}, prepare);
  if (status == 0) return;
  std::string cause = FirstError(dir_.path() + "/log");
  if (cause.empty()) cause = messages;
  throw CriuError(fmt::format("criu {} {}{}{}", action, DescribeStatus(status),
                              cause.empty() ? "" : ": ", cause.substr(0, cause.find('\n'))));
}

std::vector<std::string> CriuCandidates() {
  namespace fs = std::filesystem;
  if (const char* chosen = std::getenv("UNPLUG_CRIU"); chosen != nullptr && *chosen != '\0')
    return {fs::absolute(chosen)};
  std::vector<std::string> candidates;
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  // The system's, that of the set-up script beside a build, and where `make install` puts that.
  for (const fs::path& program :
       {fs::path(FindOnPath("criu").value_or("/usr/sbin/criu")), here / "../../tools/criu/criu",
        here / "../libexec/unplug/criu/criu"}) {
    if (access(program.c_str(), X_OK) == 0) candidates.push_back(program.lexically_normal());
  }
  return candidates;
}

}  // namespace unplug::faults
