#include "faults/system/command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

namespace unplug::faults {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The C library's own calls would also signal the threads of the parent.
bool Become(const User& user) {
  return syscall(SYS_setgroups, user.groups.size(), user.groups.data()) == 0 &&
         syscall(SYS_setresgid, user.group, user.group, user.group) == 0 &&
         syscall(SYS_setresuid, user.id, user.id, user.id) == 0;
}

}  // namespace

std::optional<User> FindUser(const std::string& name) {
  const passwd* entry = getpwnam(name.c_str());
  if (entry == nullptr && !name.empty() && name.size() < 10 &&
      name.find_first_not_of("0123456789") == std::string::npos)
    entry = getpwuid(std::stoi(name));
  if (entry == nullptr) return std::nullopt;
  User user{entry->pw_name, entry->pw_dir, entry->pw_uid, entry->pw_gid, {}};
  int count = 0;
  getgrouplist(user.name.c_str(), user.group, nullptr, &count);
  user.groups.resize(count);
  getgrouplist(user.name.c_str(), user.group, user.groups.data(), &count);
  return user;
}

std::optional<std::string> FindOnPath(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream dirs(path == nullptr ? "/usr/bin:/bin" : path);
  for (std::string dir; std::getline(dirs, dir, ':');) {
    std::filesystem::path file = std::filesystem::absolute(dir.empty() ? "." : dir) / name;
    if (access(file.c_str(), X_OK) == 0 && !std::filesystem::is_directory(file)) return file;
  }
  return std::nullopt;
}

Launch::Launch(const Command& command, const ExecContext& exec_context, Streams streams)
    : command_(command),
      exec_context_(exec_context),
      streams_(streams),
      directory_(exec_context.working_directory()) {
  std::map<std::string, std::string> added = command.environment;
  added.insert(exec_context.environment.begin(), exec_context.environment.end());
  if (!exec_context.is_attached) added.emplace("PWD", directory_);
  // LeakSanitizer fails a traced program at its exit. It is off for the others too, since a judge
  // must give one answer whether it is traced or not.
  const char* leak_options = std::getenv("LSAN_OPTIONS");
  added["LSAN_OPTIONS"] =
      fmt::format("{}:detect_leaks=0", leak_options == nullptr ? "" : leak_options);
  if (const std::optional<User>& user = exec_context.user)
    added.insert({{"HOME", user->home}, {"USER", user->name}, {"LOGNAME", user->name}});
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!added.contains(std::string(*variable, std::strcspn(*variable, "="))))
      variables_.emplace_back(*variable);
  }
  for (const auto& [name, value] : added) variables_.push_back(fmt::format("{}={}", name, value));
  arguments_ = Pointers(command.arguments);
  environment_ = Pointers(variables_);
}

void Launch::Fail(const char* action) {
  const std::array<const char*, 5> words = {"unplug: could not ", action, ": ",
                                            strerrordesc_np(errno), "\n"};
  std::array<iovec, words.size()> pieces{};
  for (size_t i = 0; i < words.size(); ++i)
    pieces[i] = {const_cast<char*>(words[i]), std::strlen(words[i])};
  std::ignore = writev(STDERR_FILENO, pieces.data(), pieces.size());
  _exit(127);
}

void Launch::Settle() const {
  if (!exec_context_.is_attached) {
    // So that a script's `kill 0` reaches only its own.
    setsid();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE})
      std::signal(signal, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 0; number < 3; ++number) {
    if (dup2(streams_[number], number) < 0) Fail("open the standard streams");
  }
  if (exec_context_.user && exec_context_.user->id != geteuid() && !Become(*exec_context_.user))
    Fail("become the user");
  if (chdir(directory_.c_str()) != 0) Fail("enter the disk under test");
}

void Launch::Execute() const {
  // It has a path, so nothing is searched; but a script with no #! line goes to the shell.
  execvpe(command_.program.c_str(), arguments_.data(), environment_.data());
  Fail("start the program");
}

std::string DescribeStatus(int status) {
  if (WIFSIGNALED(status)) return fmt::format("died of a signal: {}", strsignal(WTERMSIG(status)));
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace unplug::faults
