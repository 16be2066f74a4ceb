#include "faults/process/frozen_command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <climits>
#include <thread>

#include "faults/process/tracer.h"
#include "faults/system/child.h"

namespace unplug::faults {
namespace {

constexpr uint64_t kMostSharedBytes = uint64_t{4} << 20;
constexpr uint64_t kPageBytes = 2 * PATH_MAX;
constexpr auto kGetRestartableSequences = static_cast<__ptrace_request>(0x420f);

void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

template <typename Plain>
void WriteObject(const Tracee& tracee, uint64_t address, const Plain& object) {
  tracee.Write(address, {reinterpret_cast<const uint8_t*>(&object), sizeof(object)});
}

void ChangeDirectory(const StoppedTask& task, uint64_t page, const std::string& path) {
  Tracee(task.task())
      .Write(page, {reinterpret_cast<const uint8_t*>(path.c_str()), path.size() + 1});
  Require(task.Call(SYS_chdir, {page}) == 0, "its working directory is gone");
}

// Waits until the task is stopped, and leaves that stop for its tracer to collect. Returns whether
// it is one between two instructions or at a call, and not at a signal, a fork or an exec.
bool AwaitPlainStop(pid_t task) {
  constexpr int kLooks = 10'000;
  siginfo_t info{};
  for (int look = 0; look < kLooks && info.si_pid == 0; ++look) {
    if (look > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
    if (waitid(P_PID, task, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) break;
  }
  return info.si_code == CLD_TRAPPED && (info.si_status == (SIGTRAP | 0x80) ||
                                         info.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8));
}

}  // namespace

FrozenCommand::FrozenCommand(pid_t first, pid_t caller, const std::set<pid_t>& tasks,
                             const std::set<FileId>& streams, const std::string& directory)
    : caller_(caller), streams_(streams), directory_(directory) {
  constexpr const char* kNoChain = "several of its processes run side by side";
  std::set<pid_t> others = tasks;
  for (pid_t number = Tracee(caller).Process();; number = Tracee(number).Parent()) {
    Require(others.erase(number) == 1 && (chain_.empty() || Tracee(number).WaitsForChild()),
            kNoChain);
    chain_.insert(chain_.begin(), {.threads = {{number}}});
    if (number == first) break;
  }
  for (const pid_t task : others) {
    Require(Tracee(task).Process() == chain_.back().number(), kNoChain);
    chain_.back().threads.push_back({task});
  }
  for (Process& process : chain_) NoteFiles(process);
}

FrozenCommand::~FrozenCommand() {
  for (const Descriptor& process : owned_)
    syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
  if (owned_.empty()) return;
  // A process ends only once its threads have been waited for.
  const auto reap = [](pid_t task) {
    for (int status = 0;
         task != 0 && waitpid(task, &status, __WALL) == task && WIFSTOPPED(status);) {
    }
  };
  for (const Process& process : chain_) {
    for (size_t index = process.threads.size(); index-- > 0;) reap(process.threads[index].task);
    reap(process.mould);
  }
}

void FrozenCommand::NoteFiles(Process& process) const {
  const Tracee tracee(process.number());
  process.working_directory = ReadLink(tracee.PathOfDescriptor(AT_FDCWD)).value_or("/");
  process.shared.clear();
  std::set<std::string> mapped;
  uint64_t bytes = 0;
  for (const Tracee::Mapping& mapping : tracee.SharedMappings("")) {
    if (!mapping.writable) continue;
    bytes += mapping.end - mapping.start;
    Require(bytes <= kMostSharedBytes, "it has much shared memory");
    std::vector<uint8_t> saved(mapping.end - mapping.start);
    saved.resize(tracee.Read(mapping.start, saved));
    process.shared.emplace_back(mapping, std::move(saved));
    mapped.insert(mapping.path);
  }
  process.positions.clear();
  for (const std::string& name :
       ListNames(OpenDirectory(fmt::format("/proc/{}/fd", process.number())).get())) {
    const int descriptor = std::stoi(name);
    const std::string path = ReadLink(tracee.PathOfDescriptor(descriptor)).value_or("");
    struct stat status{};
    if (stat(tracee.PathOfDescriptor(descriptor).c_str(), &status) != 0 ||
        S_ISCHR(status.st_mode) || streams_.contains(IdOf(status)))
      continue;
    const Tracee::OpenFile file = tracee.Describe(descriptor);
    Require(path.starts_with('/') && !S_ISFIFO(status.st_mode), "it has a pipe or a socket open");
    Require(!path.starts_with(directory_) &&
                ((file.flags & O_ACCMODE) == O_RDONLY || mapped.contains(path)),
            fmt::format("it has \"{}\" open", path));
    process.positions[descriptor] = file.position;
  }
}

std::set<std::string> FrozenCommand::SharedFiles() const {
  std::set<std::string> paths;
  for (const Process& process : chain_) {
    for (const auto& [mapping, bytes] : process.shared) paths.insert(mapping.path);
  }
  return paths;
}

void FrozenCommand::Stop() {
  for (Process& process : chain_) {
    for (Thread& thread : process.threads) {
      Require(
          thread.task == caller_ || (ptrace(PTRACE_INTERRUPT, thread.task, nullptr, nullptr) == 0 &&
                                     AwaitPlainStop(thread.task)),
          "its threads could not all be stopped");
      thread.state = StoppedTask(thread.task).Save();
      if (thread.state.next_call >= 0) process.instruction = thread.state.call_address();
    }
    Require(&process == &chain_.back() || process.threads[0].state.IsAboutToCall(SYS_wait4),
            "one of its processes does more than wait for its child");
    // Its other threads have gone on since the first look.
    NoteFiles(process);
  }
}

void FrozenCommand::Freeze() {
  for (const Process& process : chain_) owned_.push_back(OpenProcess(process.number()));
  for (Process& process : chain_) FreezeProcess(process);
}

void FrozenCommand::FreezeProcess(Process& process) {
  const Tracee tracee(process.number());
  const StoppedTask main(process.number(), process.instruction);
  for (const Thread& thread : process.threads) Tracer::BlockSignals(thread.task, UINT64_MAX);
  const int64_t page = main.Call(
      SYS_mmap, {0, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX});
  Require(page > 0, "it has no memory to spare");
  process.page = page;
  for (Thread& thread : process.threads) {
    const StoppedTask task(thread.task, process.instruction);
    Require(task.Call(SYS_prctl, {PR_GET_TID_ADDRESS, process.page}) == 0,
            "this kernel cannot tell all that a thread has");
    thread.cleared_at_exit = tracee.ReadWord(process.page);
    task.Call(SYS_sigaltstack, {0, process.page});
    thread.signal_stack = tracee.ReadObject<stack_t>(process.page);
    struct {
      uint64_t address;
      uint32_t size, signature, flags, padding;
    } area{};
    ptrace(kGetRestartableSequences, thread.task, sizeof(area), &area);
    thread.restartable_sequences = {area.address, area.size, 0, area.signature};
  }
  // Or it would keep the state at hand mounted.
  ChangeDirectory(main, process.page, "/");
  // With the process between them gone, the mould is our child, and so are its siblings.
  const StoppedTask between = main.Clone(SIGCHLD);
  owned_.push_back(OpenProcess(between.task()));
  process.mould = between.Clone(SIGCHLD).task();
  owned_.push_back(OpenProcess(process.mould));
  kill(between.task(), SIGKILL);
  AwaitChild(between.task());
}

std::set<pid_t> FrozenCommand::Children() const {
  std::set<pid_t> children = {chain_.at(0).number()};
  for (const Process& process : chain_) children.insert(process.mould);
  return children;
}

std::vector<pid_t> FrozenCommand::Copy(size_t place, int status) const {
  constexpr uint64_t kOfThread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                                 CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;
  const Process& process = chain_.at(place);
  const StoppedTask main =
      StoppedTask(process.mould, process.instruction).Clone(CLONE_PARENT | SIGCHLD);
  const Tracee tracee(main.task());
  main.Call(SYS_setsid);
  main.Call(SYS_set_tid_address, {process.threads[0].cleared_at_exit});
  ChangeDirectory(main, process.page, process.working_directory);
  for (const auto& [descriptor, position] : process.positions)
    main.Call(SYS_lseek, {static_cast<uint64_t>(descriptor), position, SEEK_SET});
  for (const auto& [mapping, bytes] : process.shared) tracee.Write(mapping.start, bytes);

  std::vector<pid_t> tasks = {main.task()};
  for (const Thread& thread : std::span(process.threads).subspan(1)) {
    const StoppedTask task = main.Clone(kOfThread, thread.cleared_at_exit);
    tasks.push_back(task.task());
    if (thread.restartable_sequences[0] != 0) task.Call(SYS_rseq, thread.restartable_sequences);
    if ((thread.signal_stack.ss_flags & SS_DISABLE) == 0) {
      WriteObject(tracee, process.page, thread.signal_stack);
      task.Call(SYS_sigaltstack, {process.page});
    }
    task.Load(thread.state);
  }
  ThreadState state = process.threads[0].state;
  if (place + 1 < chain_.size()) {
    WriteObject(tracee, state.second_argument(), status);
    state.SkipCall(chain_[place + 1].number());
  }
  main.Load(state);
  return tasks;
}

}  // namespace unplug::faults
