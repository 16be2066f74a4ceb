#include "fuzz/targets/process/job_runner.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "faults/system/child.h"
#include "faults/system/output_capture.h"
#include "faults/system/shared_memory.h"

namespace unplug::fuzz {
namespace {

using faults::Checked;
using faults::Descriptor;
using faults::OutputCapture;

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

void KillChildren() {
  for (const auto& [parent, process] : ListProcesses()) {
    if (parent == getpid()) kill(process, SIGKILL);
  }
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

// Orphans become ours, generation by generation. Returns those that there were.
std::set<pid_t> KillDescendants() {
  constexpr int kMaxRounds = 5000;
  std::set<pid_t> orphans;
  for (int round = 0; round < kMaxRounds; ++round) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) orphans.insert(reaped);
    if (reaped < 0) break;
    KillChildren();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return orphans;
}

Descriptor OpenInput(const std::string& text) {
  if (text.empty()) return Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
  Descriptor file(Checked(memfd_create("unplug-input", MFD_CLOEXEC), "make a file"));
  faults::WriteAt(file.get(), 0, {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  return file;
}

// Hashes the output in a way that does not depend on the pieces in which it comes.
class Collector {
 public:
  explicit Collector(bool keeps_all) : keeps_all_(keeps_all) {}

  void AddErrors(std::string_view text) {
    if (keeps_all_) return KeepAll(errors_, text);
    errors_ += text;
    errors_.erase(0, errors_.size() - std::min(errors_.size(), kOutputBytesKept));
  }

  void AddOutput(std::string_view text) {
    rest_ += text;
    for (; rest_.size() >= kOutputBytesKept; rest_.erase(0, kOutputBytesKept)) {
      const std::string_view piece = std::string_view(rest_).substr(0, kOutputBytesKept);
      hash_ = faults::Mix(hash_, faults::Hash(piece));
      // The first piece stays, and the latest.
      if (!keeps_all_) output_.resize(std::min(output_.size(), kOutputBytesKept));
      KeepAll(output_, piece);
    }
  }

  void Finish(JobResult& result) {
    result.errors = std::move(errors_);
    KeepAll(output_, rest_);
    result.output = std::move(output_);
    result.output_hash = faults::Mix(hash_, faults::Hash(rest_));
  }

 private:
  static void KeepAll(std::string& all, std::string_view text) {
    all += text.substr(0, kMaxBytesOfJob - all.size());
  }

  bool keeps_all_;
  std::string errors_;
  std::string output_;  // whole pieces
  std::string rest_;
  uint64_t hash_ = 0;
};

}  // namespace

JobResult RunJob(const Job& job, const faults::ExecContext& exec_context, int hang_up) {
  const OutputCapture output(OutputCapture::Kind::kPipe, exec_context.owner());
  const OutputCapture errors(OutputCapture::Kind::kPipe, exec_context.owner());
  const Descriptor input = OpenInput(job.input);
  faults::SharedMemoryWatch shared_memory;
  const Stopwatch watch;
  const pid_t child =
      Spawn({job.command, exec_context, {input.get(), output.writing_end(), errors.writing_end()}});
  JobResult result;
  if (!faults::OpenProcess(child))
    result.problem = "could not watch a process, which takes Linux 5.3 or later";
  Collector collector(job.keeps_all);
  const auto on_ready = [&](size_t source) {
    if (source == 0) collector.AddOutput(output.Read());
    if (source == 1) collector.AddErrors(errors.Read());
    return source != 2;
  };
  std::set<pid_t> killed;
  const auto before_kill = [&](bool has_ended, bool is_late) {
    result.timed_out = is_late;
    // A dying parent may still reap its child, which we would then never hear of.
    if (!has_ended || shared_memory.MayHaveFiles()) killed = Descendants();
    shared_memory.NoteFiles(killed);
    kill(-child, SIGKILL);
  };
  result.status = faults::AwaitChild(child, {result.problem.empty() ? job.timeout : Seconds(),
                                             {output.descriptor(), errors.descriptor(), hang_up},
                                             on_ready,
                                             before_kill});
  result.time = watch.elapsed();
  killed.merge(KillDescendants());
  killed.erase(child);
  if (WIFSIGNALED(result.status)) killed.insert(child);
  if (!killed.empty()) shared_memory.NoteSegments(killed);
  shared_memory.Remove();
  for (std::string text; !(text = output.Read()).empty();) collector.AddOutput(text);
  collector.AddErrors(errors.Read());
  collector.Finish(result);
  return result;
}

}  // namespace unplug::fuzz
