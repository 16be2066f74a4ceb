#include "fuzz/targets/process/job_runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "faults/process/tracee.h"
#include "faults/system/child.h"
#include "faults/system/output_capture.h"
#include "faults/system/shared_memory.h"

namespace unplug::fuzz {
namespace {

using faults::Checked;
using faults::Descriptor;
using faults::OutputCapture;

constexpr size_t kOutputBytesKept = size_t{64} * 1024;
constexpr int kPauseMs = 2;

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

class JobRunner {
 public:
  JobRunner(const Job& job, const faults::ExecContext& exec_context, int hang_up)
      : job_(job), exec_context_(exec_context), hang_up_(hang_up) {}

  JobResult Run() {
    JobResult result = RunStages();
    result.time = watch_.elapsed();
    KillAll();
    shared_memory_.Remove();
    return result;
  }

 private:
  JobResult RunStages() {
    if (!job_.recover.empty()) {
      JobResult recovered = RunCommand(faults::Command::Shell(job_.recover), "");
      if (!recovered.succeeded()) return Of(JobResult::Stage::kRecover, std::move(recovered));
    }
    if (job_.server) {
      if (std::optional<JobResult> failed = StartServer(*job_.server)) return std::move(*failed);
    }
    JobResult result = RunCommand(job_.command, job_.input);
    if (!result.succeeded() || !job_.server || job_.server->stop_signal == 0) return result;

    SignalServer(server_, job_.server->stop_signal);
    // A shell that has started the server may end before it.
    while (!ServerStatus() ||
           (waitpid(-server_, nullptr, WNOHANG) >= 0 && kill(-server_, 0) == 0)) {
      if (!Pause(job_.timeout)) return ServerResult();
    }
    return result;
  }

  static JobResult Of(JobResult::Stage stage, JobResult result) {
    result.stage = stage;
    return result;
  }

  // Returns its result if it has failed to get ready.
  std::optional<JobResult> StartServer(const JobServer& server) {
    server_log_ = Descriptor(Checked(memfd_create("unplug-server", MFD_CLOEXEC), "make a file"));
    server_ = Spawn({faults::Command::Shell(server.start),
                     exec_context_,
                     {OpenInput("").get(), server_log_.get(), server_log_.get()}});
    const Seconds limit = std::min(job_.timeout, watch_.elapsed() + server.time_to_start);
    while (!server.ready.empty() &&
           (!RunCommand(faults::Command::Shell(server.ready), "").succeeded() || ServerStatus())) {
      if (ServerStatus() || !Pause(limit)) return ServerResult();
    }
    return std::nullopt;
  }

  std::optional<int> ServerStatus() {
    if (int status = 0; !server_status_ && waitpid(server_, &status, WNOHANG) == server_)
      server_status_ = status;
    return server_status_;
  }

  JobResult ServerResult() {
    JobResult result{.status = ServerStatus().value_or(0),
                     .timed_out = !ServerStatus(),
                     .stage = JobResult::Stage::kServer};
    const size_t bytes = lseek(server_log_.get(), 0, SEEK_CUR);
    result.errors.resize(std::min(bytes, kOutputBytesKept));
    faults::ReadAt(server_log_.get(), bytes - result.errors.size(),
                   {reinterpret_cast<uint8_t*>(result.errors.data()), result.errors.size()});
    return result;
  }

  // Waits a moment. Returns false if the job has had this much time, or is to be cut short.
  bool Pause(Seconds limit) const {
    pollfd wait{hang_up_, POLLIN, 0};
    return poll(&wait, 1, kPauseMs) == 0 && watch_.elapsed() < limit;
  }

  JobResult RunCommand(const faults::Command& command, const std::string& text) {
    const OutputCapture output(OutputCapture::Kind::kPipe, exec_context_.owner());
    const OutputCapture errors(OutputCapture::Kind::kPipe, exec_context_.owner());
    const pid_t child =
        Spawn({command,
               exec_context_,
               {OpenInput(text).get(), output.writing_end(), errors.writing_end()}});
    JobResult result;
    if (!faults::OpenProcess(child))
      result.problem = "could not watch a process, which takes Linux 5.3 or later";
    Collector collector(job_.keeps_all);
    const auto on_ready = [&](size_t source) {
      if (source == 0) collector.AddOutput(output.Read());
      if (source == 1) collector.AddErrors(errors.Read());
      return source != 2;
    };
    const auto before_kill = [&](bool has_ended, bool is_late) {
      result.timed_out = is_late;
      // A dying parent may still reap its child, which we would then never hear of.
      if (!has_ended || shared_memory_.MayHaveFiles()) killed_.merge(Descendants());
      shared_memory_.NoteFiles(killed_);
      kill(-child, SIGKILL);
    };
    result.status = faults::AwaitChild(
        child, {result.problem.empty() ? job_.timeout - watch_.elapsed() : Seconds(),
                {output.descriptor(), errors.descriptor(), hang_up_},
                on_ready,
                before_kill});
    killed_.erase(child);
    if (WIFSIGNALED(result.status)) killed_.insert(child);
    // What is left could print for ever.
    if (server_ == 0) KillAll();
    for (std::string piece;
         !(piece = output.Read()).empty() && watch_.elapsed() < 2 * job_.timeout;)
      collector.AddOutput(piece);
    collector.AddErrors(errors.Read());
    collector.Finish(result);
    return result;
  }

  void KillAll() {
    killed_.merge(KillDescendants());
    if (!killed_.empty()) shared_memory_.NoteSegments(killed_);
  }

  const Job& job_;
  const faults::ExecContext& exec_context_;
  const int hang_up_;
  faults::SharedMemoryWatch shared_memory_;
  const Stopwatch watch_;
  std::set<pid_t> killed_;
  pid_t server_ = 0;
  std::optional<int> server_status_;
  Descriptor server_log_;
};

}  // namespace

void SignalServer(pid_t server, int signal) {
  // A shell passes no signal on.
  kill(faults::Tracee(server).ProgramName() == "sh" ? -server : server, signal);
}

JobResult RunJob(const Job& job, const faults::ExecContext& exec_context, int hang_up) {
  return JobRunner(job, exec_context, hang_up).Run();
}

}  // namespace unplug::fuzz
