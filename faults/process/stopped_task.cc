#include "faults/process/stopped_task.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>

#include "faults/system/descriptor.h"

namespace unplug::faults {
namespace {

constexpr const char* kAction = "control a process";

// Returns which end of a call the task is stopped at, if any.
int StopOf(pid_t task) {
  __ptrace_syscall_info info{};
  Checked(ptrace(PTRACE_GET_SYSCALL_INFO, task, sizeof(info), &info), kAction);
  return info.op;
}

}  // namespace

int StoppedTask::AwaitStop() const {
  int status = 0;
  Checked(TEMP_FAILURE_RETRY(waitpid(task_, &status, __WALL)), kAction);
  if (!WIFSTOPPED(status)) throw std::runtime_error("one of its processes has died");
  return status;
}

StoppedTask StoppedTask::Clone(uint64_t flags, uint64_t cleared_at_exit) const {
  const int64_t result = Call(SYS_clone, {flags, 0, 0, cleared_at_exit});
  errno = static_cast<int>(-result);
  const StoppedTask child(static_cast<pid_t>(Checked(result, "copy a process")), instruction_);
  child.AwaitStop();
  return child;
}

#if defined(__x86_64__)

constexpr uint64_t kInstructionBytes = 2;

void ThreadState::SkipCall(int64_t result) {
  registers.rip += kInstructionBytes;
  registers.rax = result;
  next_call = -1;
}

uint64_t ThreadState::second_argument() const { return registers.rsi; }
uint64_t ThreadState::call_address() const { return registers.rip; }

ThreadState StoppedTask::Save() const {
  // The kernel's own results for a call that is to be made again, which no program sees.
  constexpr std::array<int64_t, 4> kRestarts = {-512, -513, -514, -516};
  constexpr size_t kMostVectorBytes = 16'384;
  ThreadState state{.vector_registers = std::vector<uint8_t>(kMostVectorBytes)};
  user_regs_struct& registers = state.registers;
  iovec vectors{state.vector_registers.data(), kMostVectorBytes};
  Checked(ptrace(PTRACE_GETREGS, task_, nullptr, &registers), kAction);
  Checked(ptrace(PTRACE_GETREGSET, task_, NT_X86_XSTATE, &vectors), kAction);
  Checked(ptrace(PTRACE_GETSIGMASK, task_, sizeof(uint64_t), &state.blocked_signals), kAction);
  state.vector_registers.resize(vectors.iov_len);
  const auto number = static_cast<int64_t>(std::exchange(registers.orig_rax, UINT64_MAX));
  if (number >= 0 && (StopOf(task_) == PTRACE_SYSCALL_INFO_ENTRY ||
                      std::ranges::count(kRestarts, static_cast<int64_t>(registers.rax)) > 0)) {
    registers.rax = state.next_call = number;
    registers.rip -= kInstructionBytes;
  }
  return state;
}

void StoppedTask::Load(const ThreadState& state) const {
  iovec vectors{const_cast<uint8_t*>(state.vector_registers.data()), state.vector_registers.size()};
  Checked(ptrace(PTRACE_SETREGS, task_, nullptr, &state.registers), kAction);
  Checked(ptrace(PTRACE_SETREGSET, task_, NT_X86_XSTATE, &vectors), kAction);
  Checked(ptrace(PTRACE_SETSIGMASK, task_, sizeof(uint64_t), &state.blocked_signals), kAction);
}

int64_t StoppedTask::Call(int64_t number, const Arguments& arguments) const {
  user_regs_struct r{};
  Checked(ptrace(PTRACE_GETREGS, task_, nullptr, &r), kAction);
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
  r.rip = instruction_;
  r.rax = number;
  r.orig_rax = UINT64_MAX;
  Checked(ptrace(PTRACE_SETREGS, task_, nullptr, &r), kAction);
  // A call that it was stopped in ends first.
  for (bool has_entered = false;;) {
    Checked(ptrace(PTRACE_SYSCALL, task_, nullptr, nullptr), kAction);
    const int signal = WSTOPSIG(AwaitStop());
    if (signal == SIGSEGV || signal == SIGSYS) throw std::runtime_error("it forbids a system call");
    const int stop = StopOf(task_);
    if (stop == PTRACE_SYSCALL_INFO_EXIT && has_entered) break;
    has_entered = has_entered || stop == PTRACE_SYSCALL_INFO_ENTRY;
  }
  Checked(ptrace(PTRACE_GETREGS, task_, nullptr, &r), kAction);
  return static_cast<int64_t>(r.rax);
}

#else

ThreadState StoppedTask::Save() const {
  throw std::runtime_error("unplug can copy a running process only on x86-64");
}

// With no saved state, nothing calls these.
void ThreadState::SkipCall(int64_t /*result*/) {}
uint64_t ThreadState::second_argument() const { return 0; }
uint64_t ThreadState::call_address() const { return 0; }
void StoppedTask::Load(const ThreadState& /*state*/) const {}
int64_t StoppedTask::Call(int64_t /*number*/, const Arguments& /*arguments*/) const {
  return -ENOSYS;
}

#endif

}  // namespace unplug::faults
