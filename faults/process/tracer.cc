#include "faults/process/tracer.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "faults/system/output_capture.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

constexpr uintptr_t kOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK |
                               PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                               PTRACE_O_EXITKILL;
constexpr int kReturnStop = SIGTRAP | 0x80;

// Installs the filter. Only root may do that and still let the program gain privileges.
bool Install(const sock_fprog& filter) {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 ||
         (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

#if defined(__x86_64__)
auto& ArgumentOf(user_regs_struct& r, size_t index) {
  return *std::array{&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9}.at(index);
}
auto& ResultOf(user_regs_struct& registers) { return registers.rax; }

void StepBack(int64_t number, user_regs_struct& registers) {
  registers.orig_rax = UINT64_MAX;
  registers.rax = number;
  registers.rip -= 2;
}

void SkipCall(pid_t /*task*/, int64_t result, user_regs_struct& registers) {
  registers.orig_rax = UINT64_MAX;
  registers.rax = result;
}

void RepeatCall(pid_t /*task*/, user_regs_struct& registers) {
  StepBack(static_cast<int64_t>(registers.orig_rax), registers);
}
#elif defined(__aarch64__)
auto& ArgumentOf(user_regs_struct& registers, size_t index) { return registers.regs[index]; }
auto& ResultOf(user_regs_struct& registers) { return registers.regs[0]; }

// The call's number is still in its register.
void StepBack(int64_t /*number*/, user_regs_struct& registers) { registers.pc -= 4; }

void SkipCall(pid_t task, int64_t result, user_regs_struct& registers) {
  int no_call = -1;
  iovec number{&no_call, sizeof(no_call)};
  ptrace(PTRACE_SETREGSET, task, NT_ARM_SYSTEM_CALL, &number);
  registers.regs[0] = result;
}

void RepeatCall(pid_t task, user_regs_struct& registers) {
  SkipCall(task, static_cast<int64_t>(registers.regs[0]), registers);
  registers.pc -= 4;
}
#else
#error "the recorder knows the registers of x86-64 and AArch64"
#endif

template <typename Edit>
void EditRegisters(pid_t task, const Edit& edit) {
  user_regs_struct registers{};
  iovec all{&registers, sizeof(registers)};
  ptrace(PTRACE_GETREGSET, task, NT_PRSTATUS, &all);
  edit(registers);
  ptrace(PTRACE_SETREGSET, task, NT_PRSTATUS, &all);
}

}  // namespace

const std::vector<int>& InheritedDescriptors() {
  // Taken before the first trace, since libdw then opens files that would be passed on too.
  static const std::vector<int> kInherited = [] {
    std::vector<int> inherited;
    for (const std::string& name : ListNames(OpenDirectory("/proc/self/fd").get())) {
      const int number = std::stoi(name);
      if (number > STDERR_FILENO && fcntl(number, F_GETFD) == 0) inherited.push_back(number);
    }
    return inherited;
  }();
  return kInherited;
}

Tracer::Tracer(Stops stops, const std::string& scratch, TaskListener* listener)
    : listener_(listener),
      clears_shared_memory_(stops != Stops::kAtChangesAndKills),
      shared_memory_(scratch) {
  if (stops != Stops::kAtEveryCall)
    filter_ = BuildFilter(stops == Stops::kAtChangesAndReads, stops == Stops::kAtChangesAndKills);
  InheritedDescriptors();
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  signals_ =
      Descriptor(Checked(signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC), "watch children"));
  sigprocmask(SIG_BLOCK, &children, &blocked_before_);
}

// Once it is killing, Next reads no call, and so throws nothing.
// NOLINTNEXTLINE(bugprone-exception-escape)
Tracer::~Tracer() {
  listener_ = nullptr;
  KillAll();
  while (!tasks_.empty()) {
    pollfd wait{descriptor(), POLLIN, 0};
    if (!Next() && !tasks_.empty()) poll(&wait, 1, 100);
  }
  sigprocmask(SIG_SETMASK, &blocked_before_, nullptr);
  if (!has_killed_) return;
  shared_memory_.NoteSegments(ended_tasks_);
  shared_memory_.Remove();
}

pid_t Tracer::Start(const Launch& launch, const std::optional<PidNamespace>& pid_namespace,
                    const std::vector<int>& inherited) {
  core_.Part();
  const std::pair<Descriptor, Descriptor> ends = MakePipe();
  const Descriptor& gate = ends.first;
  const Descriptor& opener = ends.second;
  char go = 0;
  const auto run = [&] {
    // With no tracer, the filter would make its calls fail.
    close(opener.get());
    if (read(gate.get(), &go, 1) != 1) _exit(127);
    launch.Settle();
    close_range(STDERR_FILENO + 1, UINT32_MAX, CLOSE_RANGE_CLOEXEC);
    for (const int descriptor : inherited) fcntl(descriptor, F_SETFD, 0);
    if (!filter_.empty() && !Install({static_cast<uint16_t>(filter_.size()), filter_.data()}))
      Launch::Fail("install the system call filter");
    launch.Execute();
  };
  const pid_t child = pid_namespace ? pid_namespace->Fork(run) : Checked(fork(), "start a process");
  if (child == 0) run();
  if (ptrace(PTRACE_SEIZE, child, nullptr, kOptions) != 0) {
    const int error = errno;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    errno = error;
    ThrowErrno("trace the command (a debugger, another unplug or the system may forbid ptrace)");
  }
  killing_ = false;
  Add(child);
  Checked(write(opener.get(), &go, 1), "start a process");
  return child;
}

void Tracer::Add(pid_t task) {
  if (tasks_.insert(task).second && listener_ != nullptr) listener_->OnNewTask(task);
}

std::optional<Tracer::Event> Tracer::Next() {
  if (const auto now = std::chrono::steady_clock::now();
      clears_shared_memory_ && now >= next_note_) {
    next_note_ = now + std::chrono::milliseconds(100);
    shared_memory_.NoteSegments(tasks_);
  }
  core_.Tend();
  for (bool cleared = false;;) {
    int status = 0;
    const pid_t task = waitpid(-1, &status, __WALL | WNOHANG);
    if (task < 0 && errno == ECHILD) tasks_.clear();
    if (task <= 0) {
      // One more look after the signal is taken, or a stop in between would be slept through.
      signalfd_siginfo signal{};
      if (cleared || read(descriptor(), &signal, sizeof(signal)) <= 0) return std::nullopt;
      cleared = true;
    } else if (WIFSTOPPED(status)) {
      if (std::optional<Event> event = OnStop(task, status)) return event;
    } else {
      core_.Forget(task);
      tasks_.erase(task);
      halted_.erase(task);
      if (clears_shared_memory_) ended_tasks_.insert(task);
      has_killed_ = has_killed_ || (clears_shared_memory_ && WIFSIGNALED(status));
      return Event{Event::Kind::kEnd, task, status};
    }
  }
}

std::optional<Tracer::Event> Tracer::OnStop(pid_t task, int status) {
  Add(task);
  if (killing_) {
    kill(task, SIGKILL);
    return std::nullopt;
  }
  // Any stop ends the request for one, and the caller may resume the task from this one.
  if (IsHalted(task)) Halt(task);
  const int signal = WSTOPSIG(status);
  const int event = status >> 16;
  if (event == PTRACE_EVENT_SECCOMP && freezing_) {
    Rewind(task);
    return std::nullopt;
  }
  if (event == PTRACE_EVENT_SECCOMP || signal == kReturnStop) return OnCallStop(task);
  if (event == PTRACE_EVENT_STOP) {
    if (!IsHalted(task)) OnGroupStop(task, signal);
    return std::nullopt;
  }
  // A thread that calls exec takes its leader's number, and its own ends with no event.
  unsigned long other = 0;
  if (event != 0 && ptrace(PTRACE_GETEVENTMSG, task, nullptr, &other) == 0) {
    const auto number = static_cast<pid_t>(other);
    if (event == PTRACE_EVENT_EXEC && number != task) {
      tasks_.erase(number);
      halted_.erase(number);
    }
    // A new task may have come and gone already.
    siginfo_t info{};
    if (event != PTRACE_EVENT_EXEC &&
        waitid(P_PID, number, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0)
      Add(number);
  }
  if (listener_ != nullptr && event == PTRACE_EVENT_EXEC) listener_->OnNewProgram(task);
  if (siginfo_t info{};
      listener_ != nullptr && event == 0 && ptrace(PTRACE_GETSIGINFO, task, nullptr, &info) == 0)
    listener_->OnSignal(task, info);
  if (!IsHalted(task)) Continue(task, event == 0 ? signal : 0);
  if (event != PTRACE_EVENT_EXEC) return std::nullopt;
  return Event{Event::Kind::kExec, task};
}

std::optional<Tracer::Event> Tracer::OnCallStop(pid_t task) {
  __ptrace_syscall_info info{};
  if (ptrace(PTRACE_GET_SYSCALL_INFO, task, sizeof(info), &info) < 0) {
    if (errno == ESRCH) return std::nullopt;
    ThrowErrno("read a system call, which takes Linux 5.3 or later");
  }
  if (info.op == PTRACE_SYSCALL_INFO_EXIT) return Event{Event::Kind::kReturn, task, info.exit.rval};
  // Both kinds of stop give these in one place. A 32-bit program's calls have other numbers.
  const int64_t number =
      info.arch == seccomp_arch_native() ? static_cast<int64_t>(info.entry.nr) : -1;
  core_.NoteStop(task);
  if (number < 0 || ShowsProcessors(number)) core_.Part();
  return Event{info.op == PTRACE_SYSCALL_INFO_ENTRY ? Event::Kind::kEntry : Event::Kind::kCall,
               task, number, std::to_array(info.entry.args)};
}

// With SIGTRAP, the task is new or has been continued.
void Tracer::OnGroupStop(pid_t task, int signal) {
  if (freezing_ && signal != SIGTRAP) {
    frozen_.insert(task);
    return;
  }
  if (freezing_) kill(task, SIGSTOP);
  if (signal == SIGTRAP) return Continue(task, 0);
  ptrace(PTRACE_LISTEN, task, nullptr, nullptr);
}

void Tracer::Continue(pid_t task, int signal) const {
  ptrace(filter_.empty() ? PTRACE_SYSCALL : PTRACE_CONT, task, nullptr,
         static_cast<uintptr_t>(signal));
}

void Tracer::Adopt(pid_t task) {
  killing_ = false;
  tasks_.insert(task);
  Continue(task, 0);
}

void Tracer::Freeze() {
  core_.Part();
  freezing_ = true;
  for (const pid_t task : tasks_) kill(task, SIGSTOP);
}

void Tracer::Thaw() {
  freezing_ = false;
  for (const pid_t task : std::exchange(frozen_, {})) ptrace(PTRACE_LISTEN, task, nullptr, nullptr);
  for (const pid_t task : tasks_) kill(task, SIGCONT);
}

void Tracer::Detach() {
  core_.Part();
  freezing_ = false;
  frozen_.clear();
  for (const pid_t task : std::exchange(tasks_, {})) ptrace(PTRACE_DETACH, task, nullptr, nullptr);
}

void Tracer::Attach(const std::vector<pid_t>& tasks) {
  // It fails for a zombie, which has nothing more to do.
  for (const pid_t task : tasks) {
    if (ptrace(PTRACE_SEIZE, task, nullptr, kOptions) == 0) tasks_.insert(task);
  }
  Thaw();
}

void Tracer::Rewind(pid_t task) {
  EditRegisters(task, [&](user_regs_struct& registers) { RepeatCall(task, registers); });
  Resume(task);
}

void Tracer::Resume(pid_t task) { ptrace(PTRACE_CONT, task, nullptr, nullptr); }

void Tracer::Follow(pid_t task) { ptrace(PTRACE_SYSCALL, task, nullptr, nullptr); }

void Tracer::Refuse(pid_t task, int64_t result) {
  EditRegisters(task, [&](user_regs_struct& registers) { SkipCall(task, result, registers); });
  Resume(task);
}

void Tracer::SetThirdArgument(pid_t task, uint64_t value) {
  EditRegisters(task, [&](user_regs_struct& registers) { ArgumentOf(registers, 2) = value; });
}

void Tracer::SetArguments(pid_t task, const Arguments& arguments) {
  EditRegisters(task, [&](user_regs_struct& registers) {
    for (size_t index = 0; index < arguments.size(); ++index)
      ArgumentOf(registers, index) = arguments[index];
  });
}

void Tracer::CallAgain(pid_t task, int64_t number, const Arguments& arguments) {
  SetArguments(task, arguments);
  EditRegisters(task, [&](user_regs_struct& registers) { StepBack(number, registers); });
}

void Tracer::SetResult(pid_t task, int64_t result, const Arguments& arguments) {
  SetArguments(task, arguments);
  EditRegisters(task, [&](user_regs_struct& registers) { ResultOf(registers) = result; });
}

uint64_t Tracer::BlockSignals(pid_t task, uint64_t mask) {
  uint64_t before = 0;
  ptrace(PTRACE_GETSIGMASK, task, sizeof(before), &before);
  ptrace(PTRACE_SETSIGMASK, task, sizeof(mask), &mask);
  return before;
}

void Tracer::Halt(pid_t task) {
  halted_.insert(task);
  ptrace(PTRACE_INTERRUPT, task, nullptr, nullptr);
}

void Tracer::KillAll() {
  core_.Part();
  killing_ = true;
  for (const pid_t task : tasks_) kill(task, SIGKILL);
}

}  // namespace unplug::faults
