#include "fuzz/targets/process/sandbox_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>

#include <csignal>
#include <fstream>

#include "fuzz/search/channel.h"
#include "fuzz/targets/process/job_runner.h"

namespace unplug::fuzz {
namespace {

using faults::Checked;
using faults::Descriptor;
using faults::ResetDirectory;

void WriteFile(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) faults::ThrowErrno("write", path);
}

// Gives the process a new namespace of this kind, in a user namespace if it has no right to one.
void Unshare(int kind, const faults::ExecContext& exec_context, const char* action) {
  if (unshare(kind) == 0) return;
  // A user namespace would know only our own user.
  if (exec_context.user && exec_context.user->id != geteuid()) faults::ThrowErrno(action);
  const uid_t user = geteuid();
  const gid_t group = getegid();
  Checked(unshare(CLONE_NEWUSER | kind), "make a user namespace");
  WriteFile("/proc/self/setgroups", "deny");
  WriteFile("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  WriteFile("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

// Its mounts then end with the process, and nobody else sees them.
void Isolate(const faults::ExecContext& exec_context) {
  Unshare(CLONE_NEWNS, exec_context, "make a mount namespace");
  Checked(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "keep mounts apart");
  Checked(mount("unplug", "memory", "tmpfs", 0, "mode=0755"), "mount a tmpfs");
  Checked(mkdir(kMemoryCopyDirectory, 0700), "make a directory");
}

// What a job does on a full file system says nothing about the state that it was given.
void RequireRoom(const std::string& path) {
  struct statvfs space{};
  if (statvfs(path.c_str(), &space) != 0 || space.f_blocks == 0) return;
  const uint64_t blocks = geteuid() == 0 ? space.f_bfree : space.f_bavail;
  // Some file systems refuse a write before their last blocks are taken.
  const uint64_t few = std::min<uint64_t>((1 << 20) / space.f_frsize, space.f_blocks / 64);
  if (blocks <= few || (space.f_files > 0 && space.f_ffree == 0))
    throw std::runtime_error(kOutOfSpace);
}

// Works in the sandbox's directory, so that no path in a mount option needs escaping.
class SandboxProcess {
 public:
  SandboxProcess(const std::string& dir, const faults::ExecContext& exec_context, bool isolated,
                 int socket)
      : place_{exec_context, dir, dir + "/memory/acks", socket}, isolated_(isolated) {}

  JobResult Perform(Layout layout, Job job) {
    if (job.acks) {
      unlink(place_.acks.c_str());
      const Descriptor file(
          Checked(open(place_.acks.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0), "make",
                  place_.acks));
      fchmod(file.get(), 0644);
      faults::WriteAt(file.get(), 0,
                      {reinterpret_cast<const uint8_t*>(job.acks->data()), job.acks->size()});
      job.command.environment["UNPLUG_ACKS"] = place_.acks;
    }
    if (isolated_) Mount(layout);
    JobResult result = RunJob(job, place_);
    RequireRoom(place_.exec_context.directory);
    RequireRoom(".");
    if (layout == Layout::kOverlay || layout == Layout::kOverlayInMemory) {
      Unmount();
    } else if (layout != Layout::kAsItIs) {
      ResetDirectory(place_.exec_context.directory);
    }
    return result;
  }

 private:
  void Unmount() {
    if (std::exchange(mounted_, Layout::kAsItIs) != Layout::kAsItIs)
      Checked(umount2(place_.exec_context.directory.c_str(), MNT_DETACH), "unmount a state");
  }

  void Mount(Layout layout) {
    if (layout == mounted_) return;
    Unmount();
    if (layout == Layout::kCopy || layout == Layout::kCopyInMemory) {
      Checked(mount(layout == Layout::kCopy ? kCopyDirectory : kMemoryCopyDirectory,
                    place_.exec_context.directory.c_str(), nullptr, MS_BIND, nullptr),
              "mount a state");
    } else if (layout != Layout::kAsItIs) {
      // Not every file system can take what an overlay writes.
      const bool in_memory = layout == Layout::kOverlayInMemory;
      if (!MountOverlay(in_memory) && !MountOverlay(!in_memory))
        faults::ThrowErrno("mount an overlay");
    }
    mounted_ = layout;
  }

  bool MountOverlay(bool in_memory) const {
    const std::string upper = in_memory ? "memory/upper" : "upper";
    const std::string work = in_memory ? "memory/work" : "work";
    ResetDirectory(work);
    const Descriptor top = ResetDirectory(upper);
    // The overlay's own root is that of the upper layer.
    const Descriptor lower(Checked(open(kLowerDirectory, O_PATH | O_CLOEXEC), "look at a state"));
    faults::WriteTraits(top.get(), ".", faults::ReadTraits(top.get()),
                        faults::ReadTraits(lower.get()));
    // Only root may rename directories of the lower layer. The syncs of a judge are of no use.
    const std::array extras = {",redirect_dir=on,volatile", ",userxattr,volatile", ""};
    return std::any_of(
        extras.begin() + (geteuid() == 0 ? 0 : 1), extras.end(), [&](const char* extra) {
          const std::string options = fmt::format("lowerdir={},upperdir={},workdir={}{}",
                                                  kLowerDirectory, upper, work, extra);
          return mount("unplug", place_.exec_context.directory.c_str(), "overlay", 0,
                       options.c_str()) == 0;
        });
  }

  JobPlace place_;
  bool isolated_;
  Layout mounted_ = Layout::kAsItIs;
};

// The sockets of the other sandboxes must close when the parent closes them.
void CloseAllBut(int kept) {
  for (const std::string& name : faults::ListNames(faults::OpenDirectory("/proc/self/fd").get())) {
    if (const int number = std::stoi(name); number > STDERR_FILENO && number != kept) close(number);
  }
}

}  // namespace

bool TakeOwnNetwork(const faults::ExecContext& exec_context) {
  try {
    Unshare(CLONE_NEWNET, exec_context, "make a network namespace");
  } catch (const std::system_error&) {
    return false;
  }
  const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::ranges::copy(std::string_view("lo"), loopback.ifr_name);
  loopback.ifr_flags = IFF_UP;
  Checked(ioctl(handle.get(), SIOCSIFFLAGS, &loopback), "start the loopback device");
  return true;
}

// An exception must end the child here, and not unwind into its copy of the parent's stack.
// NOLINTNEXTLINE(bugprone-exception-escape)
void ServeAsSandbox(int socket, const std::string& dir, const faults::ExecContext& exec_context,
                    Isolation isolation) noexcept {
  // It ends when the socket closes, and only after it has killed what it started.
  setsid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  CloseAllBut(socket);
  std::string problem = isolation == Isolation::kNone ? "not asked for" : "";
  try {
    Checked(chdir(dir.c_str()), "enter", dir);
    if (isolation != Isolation::kNone) Isolate(exec_context);
    if (isolation == Isolation::kMountsAndNetwork) TakeOwnNetwork(exec_context);
  } catch (const std::system_error& error) {
    problem = error.what();
  }
  std::optional<SandboxProcess> sandbox(std::in_place, dir, exec_context, problem.empty(), socket);
  for (std::string reply = problem; SendMessage(socket, reply);) {
    const std::optional<std::string> request = ReceiveMessage(socket);
    if (!request) break;
    try {
      auto [layout, job] = DecodeJob(*request);
      reply = EncodeJobResult(sandbox->Perform(layout, std::move(job)));
    } catch (const std::exception& error) {
      reply = EncodeJobResult({.problem = error.what()});
    }
  }
  sandbox.reset();
  _exit(0);
}

}  // namespace unplug::fuzz
