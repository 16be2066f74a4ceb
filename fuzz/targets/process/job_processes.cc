#include "fuzz/targets/process/job_processes.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>

namespace unplug::fuzz {
namespace {

using Event = faults::Tracer::Event;

// Much quicker than fork, however large this process is.
[[gnu::noinline]] pid_t Spawn(const faults::Launch& launch) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): a Launch is made for it
  if (child == 0) {
    launch.Settle();
    launch.Execute();
  }
  return faults::Checked(child, "start a process");
}

// Each process of the machine, by its parent.
std::multimap<pid_t, pid_t> ListProcesses() {
  std::multimap<pid_t, pid_t> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line, '\0');
    // The parent follows the name, which may hold anything, and the state.
    const size_t name_end = line.rfind(')');
    if (name_end != std::string::npos)
      processes.emplace(std::atoi(&line[name_end + 3]), std::atoi(line.c_str()));
  }
  return processes;
}

std::set<pid_t> Descendants() {
  const std::multimap<pid_t, pid_t> processes = ListProcesses();
  std::set<pid_t> descendants;
  for (std::vector<pid_t> parents = {getpid()}; !parents.empty();) {
    auto [child, end] = processes.equal_range(parents.back());
    parents.pop_back();
    for (; child != end; ++child) {
      if (descendants.insert(child->second).second) parents.push_back(child->second);
    }
  }
  return descendants;
}

// Whether we have no children but these. That takes no look at all processes of the machine.
bool HasOnly(const std::set<pid_t>& children) {
  siginfo_t info{};
  if (children.empty()) return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;
  std::ifstream listed(fmt::format("/proc/self/task/{}/children", getpid()));
  return std::set<pid_t>(std::istream_iterator<pid_t>(listed), {}) == children;
}

}  // namespace

JobProcesses::JobProcesses(const JobPlace& place)
    : place_(place), watcher_(place.exec_context.directory, place.sandbox_directory, place.acks) {
  watcher_.Add({place.exec_context.working_directory(), faults::Look::Kind::kName});
}

pid_t JobProcesses::Start(const faults::Launch& launch, bool is_traced) {
  has_traced_ = has_traced_ || is_traced;
  const pid_t process = is_traced ? tracer_.Start(launch, std::nullopt, {}) : Spawn(launch);
  statuses_.erase(process);
  return process;
}

void JobProcesses::Resume(const std::vector<pid_t>& tasks, bool is_traced) {
  has_traced_ = has_traced_ || is_traced;
  statuses_.erase(tasks.at(0));
  for (const pid_t task : tasks) {
    if (is_traced) {
      tracer_.Adopt(task);
    } else {
      ptrace(PTRACE_DETACH, task, nullptr, nullptr);
    }
  }
}

bool JobProcesses::HandleNext(const CallHook& hook) {
  const std::optional<Event> event = tracer_.Next();
  if (!event) return false;
  const pid_t task = event->task;
  if (event->kind == Event::Kind::kEnd) {
    statuses_[task] = static_cast<int>(event->value);
    if (WIFSIGNALED(statuses_[task])) killed_.insert(task);
  } else if (event->kind == Event::Kind::kReturn) {
    watcher_.OnReturn(task, event->value);
    faults::Tracer::Follow(task);
  } else if (event->kind == Event::Kind::kEntry) {
    const faults::LookingCall call = DecodeLooks(faults::Tracee(task), event->value,
                                                 event->arguments, place_.exec_context.directory);
    if (hook && !hook(task, call)) return true;
    watcher_.OnEntry(task, event->value, call);
    faults::Tracer::Follow(task);
  }
  return true;
}

bool JobProcesses::Work(Seconds longest, const std::vector<int>& others, const CallHook& hook) {
  constexpr int kEventsBetweenReads = 64;
  int events = 0;
  while (events < kEventsBetweenReads && HandleNext(hook)) ++events;
  std::vector<pollfd> waits = {{place_.hang_up, POLLIN, 0}, {tracer_.descriptor(), POLLIN, 0}};
  for (const int other : others) waits.push_back({other, POLLIN, 0});
  poll(waits.data(), waits.size(), events > 0 ? 0 : static_cast<int>(longest.count() * 1000) + 1);
  return waits[0].revents == 0;
}

std::optional<int> JobProcesses::StatusOf(pid_t process) const {
  const auto found = statuses_.find(process);
  return found == statuses_.end() ? std::nullopt : std::optional(found->second);
}

int JobProcesses::End(pid_t command) {
  // A dying parent may still reap its child, which we would then never hear of.
  if (!StatusOf(command) || shared_memory_.MayHaveFiles()) killed_.merge(Descendants());
  shared_memory_.NoteFiles(killed_);
  kill(-command, SIGKILL);
  if (!StatusOf(command)) kill(command, SIGKILL);
  while (!StatusOf(command)) Work(Seconds(0.1));
  return *StatusOf(command);
}

// Orphans become ours, generation by generation.
void JobProcesses::KillAll() {
  constexpr int kMaxRounds = 5000;
  const std::set<pid_t> frozen = place_.warm_starts.Children();
  tracer_.KillAll();
  for (int round = 0; round < kMaxRounds; ++round) {
    while (HandleNext({})) {
    }
    if (HasOnly(frozen)) break;
    bool has_killed = false;
    for (const auto& [parent, process] : ListProcesses()) {
      if (parent == getpid() && !frozen.contains(process))
        has_killed |= kill(process, SIGKILL) == 0;
    }
    if (!has_killed) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!killed_.empty()) shared_memory_.NoteSegments(killed_);
}

}  // namespace unplug::fuzz
