#include "faults/process/kill_call.h"

#include <fmt/core.h>

#include <fstream>

namespace unplug::faults {
namespace {

constexpr uint64_t kSignalProcessGroup = 4;  // PIDFD_SIGNAL_PROCESS_GROUP

// Returns the task's number, that of its process or that of its group, as the sender knows it; or
// zero. `key` names a line of its status, which has one for each PID namespace around the task.
pid_t NumberFor(const Tracee& sender, size_t depth, const Tracee& task, std::string_view key) {
  const auto space = [](const Tracee& of) {
    return ReadLink(fmt::format("/proc/{}/ns/pid", of.task()));
  };
  const std::vector<uint64_t> numbers = task.StatusNumbers(key);
  if (numbers.size() < depth || (numbers.size() == depth && space(task) != space(sender))) return 0;
  return static_cast<pid_t>(numbers[depth - 1]);
}

// Returns our number for the process that a pidfd, or an open directory of /proc, stands for.
pid_t ProcessOfDescriptor(const Tracee& sender, uint64_t descriptor) {
  pid_t process = 0;
  if (std::ifstream(sender.PathOfDescriptor(descriptor) + "/stat") >> process) return process;
  std::ifstream facts(sender.OpenDescription(descriptor).path());
  for (std::string word; facts >> word && word != "Pid:";) {
  }
  facts >> process;
  return process;
}

bool MayKill(const Tracee& sender, const Tracee& task) {
  // Each has the real, the effective and the saved user.
  const std::vector<uint64_t> from = sender.StatusNumbers("Uid");
  const std::vector<uint64_t> to = task.StatusNumbers("Uid");
  const std::vector<uint64_t> rights = sender.StatusNumbers("CapEff", 16);
  constexpr uint64_t kKillAny = 1 << 5;  // CAP_KILL
  if (from.empty() || to.empty() || rights.empty()) return false;
  return (rights[0] & kKillAny) != 0 || from[0] == to[0] || from[0] == to[2] || from[1] == to[0] ||
         from[1] == to[2];
}

}  // namespace

std::vector<pid_t> TargetsOfKill(const Tracee& sender, int64_t number, const Arguments& arguments,
                                 const std::set<pid_t>& tasks) {
  const size_t depth = sender.StatusNumbers("NSpid").size();
  const auto first = static_cast<pid_t>(arguments[0]);
  const pid_t of_descriptor =
      number == SYS_pidfd_send_signal ? ProcessOfDescriptor(sender, arguments[0]) : 0;
  const auto is_named = [&](const Tracee& task) {
    const auto its = [&](std::string_view key) { return NumberFor(sender, depth, task, key); };
    if (number == SYS_pidfd_send_signal)
      return of_descriptor ==
             ((arguments[3] & kSignalProcessGroup) != 0 ? getpgid(task.task()) : task.task());
    if (number == SYS_tgkill || number == SYS_rt_tgsigqueueinfo)
      return first > 0 && its("NStgid") == first &&
             its("NSpid") == static_cast<pid_t>(arguments[1]);
    if (first > 0) return its("NSpid") == first;
    if (number != SYS_kill) return false;
    if (first == 0) return getpgid(task.task()) == getpgid(sender.task());
    if (first == -1) return its("NStgid") > 1 && task.Process() != sender.Process();
    return -its("NSpgid") == first;
  };
  std::vector<pid_t> targets;
  for (const pid_t task : tasks) {
    if (depth > 0 && is_named(Tracee(task)) && MayKill(sender, Tracee(task)))
      targets.push_back(task);
  }
  return targets;
}

}  // namespace unplug::faults
