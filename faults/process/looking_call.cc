#include "faults/process/looking_call.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/aio_abi.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <bit>
#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <unordered_map>

#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

using Effect = LookingCall::Effect;
using enum Look::Kind;

constexpr auto kWorkingDirectory = static_cast<uint64_t>(AT_FDCWD);
constexpr uint64_t kNoEnd = UINT64_MAX;
constexpr std::string_view kDeleted = " (deleted)";

// Builds the looks of one call.
class LookDecoder {
 public:
  LookDecoder(const Tracee& tracee, const Arguments& arguments, const std::string& directory)
      : tracee_(tracee), arguments_(arguments), directory_(directory) {}

  LookingCall Take() { return std::move(call_); }
  uint64_t operator[](size_t index) const { return arguments_.at(index); }
  uint32_t Low(size_t index) const { return static_cast<uint32_t>(arguments_.at(index)); }
  // For the flags of the calls that end in "at".
  bool Follows(size_t index) const { return (Low(index) & AT_SYMLINK_NOFOLLOW) == 0; }
  const Tracee& tracee() const { return tracee_; }

  void Has(Effect effect, bool holds = true) {
    if (holds) call_.effect = std::max(call_.effect, effect);
  }

  void LookAtDescriptor(uint64_t descriptor, Look::Kind kind, uint64_t from = 0, uint64_t to = 0) {
    const std::string path = ReadLink(tracee_.PathOfDescriptor(descriptor)).value_or("");
    if (!path.starts_with('/')) return;
    call_.looks.push_back({path, kind, from, to});
    if (!path.ends_with(kDeleted)) return;
    call_.has_no_name = true;
    call_.looks.push_back({path.substr(0, path.size() - kDeleted.size()), kind, from, to});
  }

  // Returns the real path. An empty path stands for the descriptor.
  std::string LookAtPath(uint64_t descriptor, uint64_t address, Look::Kind kind, bool follows) {
    const std::string path = tracee_.ReadString(address);
    if (!path.empty()) return Walk(descriptor, path, kind, follows);
    LookAtDescriptor(descriptor, kind);
    return "";
  }

  std::string Change(uint64_t descriptor, uint64_t address, Look::Kind kind, bool follows) {
    call_.changes = true;
    return LookAtPath(descriptor, address, kind, follows);
  }

  // An `offset` of -1 stands for the descriptor's position.
  void Read(uint64_t descriptor, uint64_t offset, uint64_t length) {
    const size_t first = call_.looks.size();
    LookAtDescriptor(descriptor, kBytes);
    if (call_.looks.size() == first || !IsWithin(call_.looks[first].path, directory_)) return;
    call_.at_position = offset == kNoEnd;
    const uint64_t from = call_.at_position ? tracee_.Describe(descriptor).position : offset;
    for (Look& look : std::span(call_.looks).subspan(first)) {
      look.from = from;
      look.to = from + std::min(length, kNoEnd - from);
    }
  }

  void ReadPieces(uint64_t offset) {
    uint64_t length = 0;
    for (uint64_t index = 0; index < std::min<uint64_t>(Low(2), IOV_MAX); ++index)
      length += tracee_.ReadObject<iovec>((*this)[1] + index * sizeof(iovec)).iov_len;
    Read((*this)[0], offset, length);
  }

  void Open(uint64_t descriptor, uint64_t address, uint64_t flags) {
    const bool is_exclusive = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    const std::string path =
        LookAtPath(descriptor, address, kName, (flags & O_NOFOLLOW) == 0 && !is_exclusive);
    call_.changes = (flags & (O_CREAT | O_TRUNC | O_ACCMODE)) != 0;
    if ((flags & (O_TRUNC | O_PATH)) == O_TRUNC) call_.discards = path;
    Has(Effect::kOpensChannel, (flags & O_DIRECTORY) != 0 && IsWithin(path, directory_));
  }

  // Only an empty directory can be removed, or be renamed over.
  void Remove(uint64_t descriptor, uint64_t address) {
    call_.discards = Change(descriptor, address, kListing, false);
  }

  // What is read under the new name later on is not followed back to the old one.
  void Rename(uint64_t from_directory, uint64_t from, uint64_t to_directory, uint64_t to,
              uint64_t flags) {
    Change(from_directory, from, kAll, false);
    if ((flags & RENAME_EXCHANGE) == 0) return Remove(to_directory, to);
    Change(to_directory, to, kAll, false);
  }

  // The kernel itself opens a script's interpreter.
  void Execute(uint64_t descriptor, uint64_t address) {
    constexpr int kMostInterpreters = 5;
    std::string path = LookAtPath(descriptor, address, kAll, true);
    for (int count = 0; count < kMostInterpreters && std::filesystem::is_regular_file(path, error_);
         ++count) {
      std::string start(256, '\0');
      std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
      std::string interpreter;
      if (!start.starts_with("#!") || !(std::istringstream(start.c_str() + 2) >> interpreter))
        return;
      path = Walk(kWorkingDirectory, interpreter, kAll, true);
    }
  }

  void UseAddress(uint64_t address, uint64_t length) {
    constexpr size_t kPathStart = offsetof(sockaddr_un, sun_path);
    std::string path;
    if (length > kPathStart && tracee_.ReadObject<sa_family_t>(address) == AF_UNIX)
      path = tracee_.ReadString(address + kPathStart).substr(0, length - kPathStart);
    if (!path.empty()) path = Walk(kWorkingDirectory, path, kName, true);
    // The C library tries the socket of a name service that few machines run.
    Has(Effect::kLasts,
        path.empty() || IsWithin(path, directory_) || std::filesystem::exists(path, error_));
  }

 private:
  // Goes along the path as the kernel will. Returns the real path of its end.
  std::string Walk(uint64_t descriptor, std::string rest, Look::Kind kind, bool follows) {
    constexpr int kMostSymlinks = 40;
    std::string real;
    if (!rest.starts_with('/')) real = ReadLink(tracee_.PathOfDescriptor(descriptor)).value_or("");
    if (real == "/") real.clear();
    for (int symlinks = 0; !rest.empty();) {
      const size_t slash = rest.find('/');
      std::string name = rest.substr(0, slash);
      rest.erase(0, slash == std::string::npos ? slash : slash + 1);
      if (name == "..") real.resize(real.empty() ? 0 : real.rfind('/'));
      if (name.empty() || name == "." || name == "..") continue;
      if (real == "/proc" && (name == "self" || name == "thread-self"))
        name = std::to_string(tracee_.task());
      std::string path = fmt::format("{}/{}", real, name);
      call_.looks.push_back({path, kName});
      const std::optional<std::string> target =
          follows || slash != std::string::npos ? ReadLink(path) : std::nullopt;
      if (!target || ++symlinks > kMostSymlinks) {
        real = std::move(path);
        continue;
      }
      // A link of /proc can lead to a file that has lost its name.
      Has(Effect::kUnknown, target->ends_with(kDeleted) && IsWithin(*target, directory_));
      if (target->starts_with('/')) real.clear();
      rest = slash == std::string::npos ? *target : fmt::format("{}/{}", *target, rest);
    }
    return call_.looks.emplace_back(Look{real.empty() ? "/" : real, kind}).path;
  }

  const Tracee& tracee_;
  const Arguments& arguments_;
  const std::string& directory_;
  LookingCall call_;
  std::error_code error_;
};

struct LookRow {
  const char* names;  // with spaces between them
  void (*decode)(LookDecoder& call);
};

// These learn no more of a file than its open has. Each call that no row names is unknown.
constexpr const char* kBlindCalls =
    "write writev pwrite64 pwritev pwritev2 vmsplice close close_range dup dup2 dup3 flock fsync "
    "fdatasync sync syncfs sync_file_range fadvise64 readahead ftruncate fchmod fchown fsetxattr "
    "fremovexattr fgetxattr flistxattr fstatfs fchdir getcwd umask brk munmap mprotect mremap "
    "msync "
    "mincore mlock mlock2 munlock mlockall munlockall mbind get_mempolicy set_mempolicy membarrier "
    "pkey_alloc pkey_free pkey_mprotect futex futex_waitv set_robust_list get_robust_list rseq "
    "set_tid_address arch_prctl prctl personality fork vfork exit exit_group wait4 waitid getpid "
    "getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid "
    "setreuid setregid setresuid setresgid setgroups setfsuid setfsgid capget capset getpgrp "
    "getpgid "
    "setpgid getsid setsid getrlimit setrlimit prlimit64 getrusage times sysinfo uname getrandom "
    "getcpu getpriority setpriority ioprio_get ioprio_set sched_yield sched_getaffinity "
    "sched_setaffinity sched_getparam sched_setparam sched_getscheduler sched_setscheduler "
    "sched_get_priority_max sched_get_priority_min time gettimeofday clock_gettime clock_getres "
    "nanosleep clock_nanosleep pause restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn "
    "rt_sigsuspend rt_sigpending rt_sigtimedwait sigaltstack tgkill tkill poll ppoll select "
    "pselect6 "
    "epoll_ctl epoll_wait epoll_pwait epoll_pwait2 timerfd_settime timerfd_gettime timer_settime "
    "timer_gettime timer_delete getitimer getsockname getpeername getsockopt setsockopt recvfrom "
    "recvmsg recvmmsg shutdown inotify_rm_watch io_getevents io_pgetevents io_cancel io_destroy";

void Control(LookDecoder& call) {
  constexpr uint32_t kOfTerminals = 'T';
  constexpr uint32_t kOfSockets = 0x89;
  const uint32_t request = call.Low(1);
  if (request == FIONREAD || request == FIOQSIZE) return call.LookAtDescriptor(call[0], kStatus);
  if (request == FICLONE) return call.LookAtDescriptor(call[2], kAll);
  call.Has(Effect::kUnknown, _IOC_TYPE(request) != kOfTerminals &&
                                 _IOC_TYPE(request) != kOfSockets && request != FS_IOC_GETFLAGS);
}

void Seek(LookDecoder& call) {
  // After an append, the position tells the length.
  if (call.Low(2) == SEEK_CUR || call.Low(2) == SEEK_END) {
    call.LookAtDescriptor(call[0], kBytes, kNoEnd, kNoEnd);
  } else if (call.Low(2) != SEEK_SET) {
    call.LookAtDescriptor(call[0], kAll);
  }
}

void SubmitRequests(LookDecoder& call) {
  constexpr uint64_t kMostRequests = 65'536;
  for (uint64_t index = 0; index < std::min(call[1], kMostRequests); ++index) {
    const auto request =
        call.tracee().ReadObject<iocb>(call.tracee().ReadWord(call[2] + index * sizeof(uint64_t)));
    if (request.aio_lio_opcode == IOCB_CMD_PREAD || request.aio_lio_opcode == IOCB_CMD_PREADV)
      call.Read(request.aio_fildes, request.aio_offset,
                request.aio_lio_opcode == IOCB_CMD_PREAD ? request.aio_nbytes : kNoEnd);
  }
}

void Clone(LookDecoder& call, uint64_t flags) {
  call.Has(Effect::kUnknown,
           (flags & (CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_UNTRACED)) != 0);
}

std::vector<LookRow> DescriptorRows() {
  return {{kBlindCalls, [](LookDecoder&) {}},
          {"read", [](LookDecoder& c) { c.Read(c[0], kNoEnd, c[2]); }},
          {"pread64", [](LookDecoder& c) { c.Read(c[0], c[3], c[2]); }},
          {"readv", [](LookDecoder& c) { c.ReadPieces(kNoEnd); }},
          {"preadv preadv2", [](LookDecoder& c) { c.ReadPieces(c[3]); }},
          // mremap can lengthen a mapping.
          {"mmap",
           [](LookDecoder& c) {
             if ((c[3] & MAP_ANONYMOUS) == 0) c.Read(c[4], c[5], kNoEnd);
           }},
          {"splice copy_file_range tee", [](LookDecoder& c) { c.Read(c[0], 0, kNoEnd); }},
          {"sendfile", [](LookDecoder& c) { c.Read(c[1], 0, kNoEnd); }},
          {"fstat", [](LookDecoder& c) { c.LookAtDescriptor(c[0], kStatus); }},
          {"getdents getdents64", [](LookDecoder& c) { c.LookAtDescriptor(c[0], kListing); }},
          // Some modes move the bytes of the file.
          {"fallocate",
           [](LookDecoder& c) {
             if (c.Low(1) > FALLOC_FL_KEEP_SIZE) c.LookAtDescriptor(c[0], kAll);
           }},
          {"lseek", Seek},
          {"ioctl", Control},
          {"io_submit", SubmitRequests}};
}

std::vector<LookRow> PathRows() {
  return {
      {"open", [](LookDecoder& c) { c.Open(kWorkingDirectory, c[0], c[1]); }},
      {"openat", [](LookDecoder& c) { c.Open(c[0], c[1], c[2]); }},
      {"creat", [](LookDecoder& c) { c.Open(kWorkingDirectory, c[0], O_CREAT | O_TRUNC); }},
      {"openat2",
       [](LookDecoder& c) {
         const auto how = c.tracee().ReadObject<open_how>(c[2]);
         c.Open(c[0], c[1], how.flags);
         c.Has(Effect::kUnknown, (how.resolve & RESOLVE_IN_ROOT) != 0);
       }},
      {"stat", [](LookDecoder& c) { c.LookAtPath(kWorkingDirectory, c[0], kStatus, true); }},
      {"lstat", [](LookDecoder& c) { c.LookAtPath(kWorkingDirectory, c[0], kStatus, false); }},
      {"newfstatat", [](LookDecoder& c) { c.LookAtPath(c[0], c[1], kStatus, c.Follows(3)); }},
      {"statx", [](LookDecoder& c) { c.LookAtPath(c[0], c[1], kStatus, c.Follows(2)); }},
      // One that does not follow a symlink sees no more than one that does.
      {"access chdir statfs getxattr lgetxattr listxattr llistxattr",
       [](LookDecoder& c) { c.LookAtPath(kWorkingDirectory, c[0], kName, true); }},
      {"faccessat faccessat2", [](LookDecoder& c) { c.LookAtPath(c[0], c[1], kName, true); }},
      {"readlink", [](LookDecoder& c) { c.LookAtPath(kWorkingDirectory, c[0], kName, false); }},
      {"readlinkat", [](LookDecoder& c) { c.LookAtPath(c[0], c[1], kName, false); }},
      {"inotify_add_watch",
       [](LookDecoder& c) { c.LookAtPath(kWorkingDirectory, c[1], kName, true); }},
      {"execve", [](LookDecoder& c) { c.Execute(kWorkingDirectory, c[0]); }},
      {"execveat", [](LookDecoder& c) { c.Execute(c[0], c[1]); }},
      {"mkdir mknod truncate chmod chown lchown setxattr lsetxattr removexattr lremovexattr utime "
       "utimes",
       [](LookDecoder& c) { c.Change(kWorkingDirectory, c[0], kName, true); }},
      {"mkdirat mknodat fchmodat fchownat futimesat utimensat",
       [](LookDecoder& c) { c.Change(c[0], c[1], kName, true); }},
      {"symlink", [](LookDecoder& c) { c.Change(kWorkingDirectory, c[1], kName, false); }},
      {"symlinkat", [](LookDecoder& c) { c.Change(c[1], c[2], kName, false); }},
      {"unlink rmdir", [](LookDecoder& c) { c.Remove(kWorkingDirectory, c[0]); }},
      {"unlinkat", [](LookDecoder& c) { c.Remove(c[0], c[1]); }},
      {"rename",
       [](LookDecoder& c) { c.Rename(kWorkingDirectory, c[0], kWorkingDirectory, c[1], 0); }},
      {"renameat", [](LookDecoder& c) { c.Rename(c[0], c[1], c[2], c[3], 0); }},
      {"renameat2", [](LookDecoder& c) { c.Rename(c[0], c[1], c[2], c[3], c[4]); }},
      {"link",
       [](LookDecoder& c) {
         c.Change(kWorkingDirectory, c[0], kAll, false);
         c.Change(kWorkingDirectory, c[1], kName, false);
       }},
      {"linkat", [](LookDecoder& c) {
         c.Change(c[0], c[1], kAll, (c[4] & AT_SYMLINK_FOLLOW) != 0);
         c.Change(c[2], c[3], kName, false);
       }}};
}

std::vector<LookRow> ProcessRows() {
  return {
      {"pipe pipe2 socket socketpair epoll_create epoll_create1 eventfd eventfd2 signalfd "
       "signalfd4 "
       "timerfd_create inotify_init inotify_init1 memfd_create pidfd_open",
       [](LookDecoder& c) { c.Has(Effect::kOpensChannel); }},
      {"alarm setitimer timer_create kill pidfd_send_signal listen accept accept4 io_setup shmget "
       "shmat shmdt shmctl semget semop semtimedop semctl",
       [](LookDecoder& c) { c.Has(Effect::kLasts); }},
      {"madvise", [](LookDecoder& c) { c.Has(Effect::kLasts, c.Low(2) == MADV_DONTFORK); }},
      {"fcntl",
       [](LookDecoder& c) { c.Has(Effect::kLasts, c.Low(1) == F_SETLK || c.Low(1) == F_SETLKW); }},
      {"clone", [](LookDecoder& c) { Clone(c, c[0]); }},
      {"clone3", [](LookDecoder& c) { Clone(c, c.tracee().ReadWord(c[0])); }},
      {"connect", [](LookDecoder& c) { c.UseAddress(c[1], c.Low(2)); }},
      {"bind",
       [](LookDecoder& c) {
         if (c.tracee().ReadObject<sa_family_t>(c[1]) == AF_UNIX) c.UseAddress(c[1], c.Low(2));
       }},
      {"sendto",
       [](LookDecoder& c) {
         if (c[4] != 0) c.UseAddress(c[4], c.Low(5));
       }},
      // It could pass a descriptor to a process that nobody watches.
      {"sendmsg", [](LookDecoder& c) {
         const auto message = c.tracee().ReadObject<msghdr>(c[1]);
         if (message.msg_name != nullptr)
           c.UseAddress(std::bit_cast<uint64_t>(message.msg_name), message.msg_namelen);
         c.Has(Effect::kUnknown, message.msg_controllen > 0);
       }}};
}

// By number, without the calls that this architecture lacks.
std::unordered_map<int64_t, LookRow> MakeTable() {
  std::unordered_map<int64_t, LookRow> table;
  for (const std::vector<LookRow>& rows : {DescriptorRows(), PathRows(), ProcessRows()}) {
    for (const LookRow& row : rows) {
      std::istringstream names(row.names);
      for (std::string name; names >> name;) {
        if (const int number = seccomp_syscall_resolve_name(name.c_str()); number >= 0)
          table.emplace(number, row);
      }
    }
  }
  return table;
}

}  // namespace

LookingCall DecodeLooks(const Tracee& tracee, int64_t number, const Arguments& arguments,
                        const std::string& directory) {
  if (number == SYS_getpid) return {.tells_pid = true};
  static const std::unordered_map<int64_t, LookRow> kTable = MakeTable();
  const auto row = kTable.find(number);
  if (row == kTable.end()) return {.effect = Effect::kUnknown};
  LookDecoder decoder(tracee, arguments, directory);
  row->second.decode(decoder);
  return decoder.Take();
}

std::string NameOfCall(int64_t number) {
  const std::unique_ptr<char, void (*)(void*)> name(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, static_cast<int>(number)), std::free);
  return name && number >= 0 ? name.get() : "a call that unplug does not know";
}

}  // namespace unplug::faults
