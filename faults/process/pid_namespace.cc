#include "faults/process/pid_namespace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "faults/process/tracee.h"
#include "faults/system/child.h"
#include "faults/system/output_capture.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

bool MountOwnProc() {
  return mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0;
}

// `work` leaves errno set if it fails.
bool InChild(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : errno);
  if (child < 0) return false;
  const int status = AwaitChild(child);
  errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  return status == 0;
}

void AddTasks(pid_t process, std::vector<pid_t>& tasks) {
  std::error_code error;
  for (const auto& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), error)) {
    tasks.push_back(std::stoi(thread.path().filename()));
    std::ifstream children(thread.path() / "children");
    for (pid_t child = 0; children >> child;) AddTasks(child, tasks);
  }
}

[[noreturn]] void BecomeFirst(const Command& sleep, const ExecContext& exec_context,
                              const std::optional<User>& user, int errors) {
  dup2(errors, STDERR_FILENO);
  if (!KeepMountsApart() || !MountOwnProc()) Launch::Fail("mount /proc");
  // CRIU dumps the processes of one user, and has this one mount a /proc for it.
  if (user && !BecomeWithCapabilities(*user)) Launch::Fail("become the user");
  // CRIU finds a file only through a mount of the namespace that it dumps.
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  const Launch launch(sleep, exec_context, {nothing, nothing, nothing});
  launch.Settle();
  close_range(STDERR_FILENO + 1, UINT32_MAX, CLOSE_RANGE_CLOEXEC);
  // So that orphans leave no zombies.
  std::signal(SIGCHLD, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  launch.Execute();
}

}  // namespace

bool BecomeWithCapabilities(const User& user) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0 || prctl(PR_SET_KEEPCAPS, 1) != 0 ||
      syscall(SYS_setresgid, user.group, user.group, user.group) != 0 ||
      syscall(SYS_setresuid, user.id, user.id, user.id) != 0)
    return false;
  for (__user_cap_data_struct& set : sets) set.inheritable = set.permitted;
  if (syscall(SYS_capset, &header, sets.data()) != 0) return false;
  // It fails for those that we lack.
  for (int capability = 0; capability <= CAP_LAST_CAP; ++capability)
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  return true;
}

bool KeepMountsApart() {
  return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}

PidNamespace::PidNamespace(const std::optional<User>& user, const std::string& scratch) {
  const Command sleep{FindOnPath("sleep").value_or("/bin/sleep"), {"sleep", "2147483647"}};
  auto [reader, writer] = MakePipe();
  first_ = static_cast<pid_t>(Checked(
      syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWIPC | SIGCHLD, nullptr, nullptr, nullptr, nullptr),
      "make a process namespace"));
  if (first_ == 0) BecomeFirst(sleep, {scratch}, user, writer.get());
  writer = {};
  char byte = 0;
  if (TEMP_FAILURE_RETRY(read(reader.get(), &byte, 1)) != 0) {
    AwaitChild(first_);
    throw std::runtime_error("could not start a process with a /proc of its own");
  }
  Watch();
}

PidNamespace::PidNamespace(pid_t first) : first_(first) { Watch(); }

void PidNamespace::Watch() { handle_ = OpenProcess(first_); }

PidNamespace::~PidNamespace() {
  // Through the handle, since a tracer may have reaped it, and its number be another's by now.
  siginfo_t info{};
  if (syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0) == 0)
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, handle_.get(), &info, WEXITED | __WALL));
}

std::vector<pid_t> PidNamespace::Tasks() const {
  std::vector<pid_t> tasks;
  AddTasks(first_, tasks);
  std::erase(tasks, first_);
  return tasks;
}

pid_t PidNamespace::InnerNumber(pid_t task) {
  const std::vector<uint64_t> numbers = Tracee(task).StatusNumbers("NSpid");
  return numbers.empty() ? 0 : static_cast<pid_t>(numbers.back());
}

bool PidNamespace::EnterMounts() const {
  // Entering sets the root to the namespace's, and ours may lie below that.
  const Descriptor root(open(fmt::format("/proc/{}/root", first_).c_str(), O_PATH | O_CLOEXEC));
  return setns(handle_.get(), CLONE_NEWNS) == 0 && fchdir(root.get()) == 0 && chroot(".") == 0;
}

pid_t PidNamespace::Fork(const std::function<void()>& main) const {
  auto [reader, writer] = MakePipe();
  // The process in the middle ends at once, and so leaves its child to the first process.
  const auto leave_orphan = [&, to_parent = writer.get()] {
    const pid_t orphan = fork();
    if (orphan != 0) return orphan > 0;
    const pid_t number = std::stoi(ReadLink("/proc/self").value_or("0"));
    if (EnterMounts() && write(to_parent, &number, sizeof(number)) > 0) main();
    _exit(127);
  };
  if (!InChild([&] {
        return setns(handle_.get(), CLONE_NEWPID | CLONE_NEWIPC) == 0 && InChild(leave_orphan);
      }))
    ThrowErrno("start a process in a namespace, which takes Linux 5.8 or later");
  writer = {};
  pid_t orphan = 0;
  if (TEMP_FAILURE_RETRY(read(reader.get(), &orphan, sizeof(orphan))) <= 0 || orphan == 0)
    throw std::runtime_error("could not enter a mount namespace");
  return orphan;
}

void PidNamespace::MountProc() const {
  if (!InChild([&] {
        return EnterMounts() && setns(handle_.get(), CLONE_NEWPID) == 0 && InChild(MountOwnProc);
      }))
    ThrowErrno("mount /proc in a namespace");
}

void PidNamespace::UnmountProc() const {
  if (!InChild([&] { return EnterMounts() && umount2("/proc", MNT_DETACH) == 0; }))
    ThrowErrno("unmount /proc in a namespace");
}

}  // namespace unplug::faults
