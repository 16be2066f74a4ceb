#include "fuzz/targets/program/job_runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace unplug::fuzz {
namespace {

using faults::Checked;
using faults::Descriptor;
using faults::Outlet;

constexpr size_t kOutputBytesKept = size_t{64} * 1024;

// Much quicker than fork, however large this process is.
[[gnu::noinline]] pid_t Spawn(const faults::Launch& launch) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): a Launch is made for it
  if (child == 0) {
    launch.Settle();
    launch.Execute();
  }
  return Checked(child, "start a process");
}

void KillChildren() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string line;
    std::getline(std::ifstream(entry.path() / "stat"), line, '\0');
    // The parent follows the name, which may hold anything, and the state.
    const size_t name_end = line.rfind(')');
    if (name_end != std::string::npos && std::atoi(&line[name_end + 3]) == getpid())
      kill(std::atoi(line.c_str()), SIGKILL);
  }
}

// Orphans become ours, generation by generation.
void KillDescendants() {
  constexpr int kMaxRounds = 5000;
  for (int round = 0; round < kMaxRounds; ++round) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0) return;
    KillChildren();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Hashes a stream in a way that does not depend on the pieces in which it comes.
class OutputCollector {
 public:
  void Add(std::string_view text) {
    rest_ += text;
    for (; rest_.size() >= kOutputBytesKept; rest_.erase(0, kOutputBytesKept)) {
      if (start_.empty()) start_ = rest_.substr(0, kOutputBytesKept);
      hash_ = faults::Mix(hash_, faults::Hash(std::string_view(rest_).substr(0, kOutputBytesKept)));
    }
  }

  void Finish(Outcome& outcome) const {
    outcome.output = start_.empty() ? rest_ : start_;
    outcome.output_hash = faults::Mix(hash_, faults::Hash(rest_));
  }

 private:
  std::string start_;
  std::string rest_;
  uint64_t hash_ = 0;
};

}  // namespace

Outcome RunJob(const Job& job, const faults::Workplace& workplace, int hang_up) {
  const std::optional<uid_t> owner =
      workplace.user ? std::optional(workplace.user->id) : std::nullopt;
  const Outlet output(Outlet::Kind::kPipe, owner);
  const Outlet errors(Outlet::Kind::kPipe, owner);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const pid_t child =
      Spawn({job.command, workplace, {nothing.get(), output.writing_end(), errors.writing_end()}});
  const Descriptor ended(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));

  Outcome outcome;
  if (!ended) outcome.problem = "could not watch a process, which takes Linux 5.3 or later";
  OutputCollector collector;
  std::array<pollfd, 4> waits = {{{output.descriptor(), POLLIN, 0},
                                  {errors.descriptor(), POLLIN, 0},
                                  {ended.get(), POLLIN, 0},
                                  {hang_up, POLLIN, 0}}};
  for (const Stopwatch watch; ended && waits[2].revents == 0 && waits[3].revents == 0;) {
    const double left = (job.timeout - watch.elapsed()).count();
    outcome.timed_out = left <= 0;
    if (outcome.timed_out) break;
    poll(waits.data(), waits.size(), static_cast<int>(std::min(left, 60.0) * 1000) + 1);
    if (waits[0].revents != 0) collector.Add(output.Read());
    if (waits[1].revents != 0) faults::KeepTail(outcome.errors, errors.Read());
  }
  kill(-child, SIGKILL);
  waitpid(child, &outcome.status, 0);
  KillDescendants();
  for (std::string text; !(text = output.Read()).empty();) collector.Add(text);
  faults::KeepTail(outcome.errors, errors.Read());
  collector.Finish(outcome);
  return outcome;
}

}  // namespace unplug::fuzz
