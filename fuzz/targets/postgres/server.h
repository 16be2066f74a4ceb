// A recorded PostgreSQL server with its standby, if it has one, and the directories in which they
// run.
#pragma once

#include "faults/process/recorder.h"
#include "fuzz/targets/postgres/settings.h"

namespace unplug::fuzz::postgres {

// With no answer to any client for this long, the server is taken to hang.
inline constexpr Seconds kLongestSilence{120};

// Takes one server after another. The installation and the monitor outlive it.
struct ServerDirectories {
  ServerDirectories(const Installation& its_installation, const std::string& scratch,
                    const Monitor& its_monitor);

  // Makes a file that the server's user can read, and returns its path.
  std::string WriteFile(const std::string& name, const std::string& text) const;

  const Installation& installation;
  const Monitor& monitor;
  faults::ScratchDirectory dir;
  std::string data;
  std::string socket_dir;
  faults::BlockStore store;
  std::shared_ptr<faults::Stacks> stacks = std::make_shared<faults::Stacks>();
  std::optional<faults::Image> on_disk;  // what `data` holds, if that is known
  bool counts_reads = false;             // for the servers that start from now on
};

// Lines of the servers' log, each with the entry that was next when it came.
using ServerLog = std::vector<std::pair<faults::Sequence, std::string>>;

// Dies with this object. Errors throw std::runtime_error, and any wait can throw Interruption.
class Server {
 public:
  using Process = faults::Recorder::Process;

  // Starts the `writer` from these files. If that is a standby, it is promoted. With a program for
  // `criu`, its recorder can take snapshots.
  Server(ServerDirectories& dirs, const faults::DiskState& disk, ServerSettings settings,
         Node writer = Node::kPrimary, const std::string& criu = "");
  // Goes on from a snapshot that was taken in these directories. Throws CriuError if it cannot.
  Server(ServerDirectories& dirs, const faults::Snapshot& snapshot, const std::string& criu);

  // Starts a node that does not run. Does not wait for it.
  void Start(Node node);
  // Waits until the writer takes connections, and returns false if something has failed instead.
  bool AwaitReady();
  // Shuts a node down, and returns false likewise. An immediate shutdown makes no checkpoint.
  bool Stop(Node node, bool is_immediate);
  // Makes the standby the writer, once the primary has stopped. Does not wait for it.
  void Promote();
  // Starts one of PostgreSQL's programs as a client of the writer.
  Process StartClient(const std::string& program, std::vector<std::string> arguments);

  // Serves their calls, as Recorder::Work does.
  void Work(Seconds longest, std::vector<pollfd> others = {});
  // Works until then, or until the writer has ended.
  void Linger(Seconds longest);
  // Works until the process has ended, and returns its status; or nothing if that takes too long.
  std::optional<int> Await(Process process, Seconds longest);
  // Connects a client that runs on our own stack.
  Connection Connect(const std::string& database = "postgres");

  faults::Recorder& recorder() { return recorder_; }
  const ServerDirectories& dirs() const { return dirs_; }
  // Returns the node that takes writes.
  Node writer() const { return writer_; }
  bool has_standby() const { return writer_ == Node::kPrimary && Of(Node::kStandby).process; }
  bool has_ended() const { return recorder_.StatusOf(Of(writer_).process.value()).has_value(); }
  bool has_panicked() const { return has_panicked_; }
  // Returns the first thing in the log that no injected error explains.
  const std::optional<faults::Failure>& failure() const { return failure_; }
  // Returns the first such error that pgbench has got.
  const std::optional<Message>& workload_error() const { return workload_error_; }
  const ServerLog& log() const { return log_; }
  // Whether an injected error accounts for it.
  bool FaultExplains(const Message& message) const {
    return recorder_.hit() && message.CanFollowFailed(recorder_.hit()->call);
  }
  // Returns what the standby's replay has logged last, without its place in the WAL.
  const std::string& last_words_of_replay() const { return last_words_of_replay_; }
  // Throws if it is the machine that is at fault.
  void RefuseShortage(const Message& message) const;

  // Kills the server and its standby, and returns their recording.
  faults::ProcessRecording Finish();

 private:
  struct Postmaster {
    std::optional<Process> process;
    bool is_ready = false;  // for writes
    bool is_stopping = false;
  };

  Postmaster& Of(Node node) { return postmasters_.at(static_cast<size_t>(node)); }
  const Postmaster& Of(Node node) const { return postmasters_.at(static_cast<size_t>(node)); }
  faults::RecorderOptions LayOut(const faults::Image& image, const std::string& criu);
  faults::RecorderOptions Prepare(const faults::DiskState& disk, const std::string& criu);
  void Read(const Message& message);

  ServerDirectories& dirs_;
  ServerSettings settings_;
  Node writer_{};
  std::array<Postmaster, 2> postmasters_;
  std::string unread_;  // of the log
  ServerLog log_;
  std::string last_words_of_replay_;
  bool has_panicked_ = false;
  std::optional<faults::Failure> failure_;
  std::optional<Message> workload_error_;
  faults::Recorder recorder_;
};

}  // namespace unplug::fuzz::postgres
