// A recorded PostgreSQL server, and the directories in which it runs.
#pragma once

#include "faults/process/recorder.h"
#include "fuzz/targets/postgres/connection.h"
#include "fuzz/targets/postgres/installation.h"
#include "fuzz/targets/postgres/knobs.h"

namespace unplug::fuzz::postgres {

// It would keep the next server out, if its process number happened to be in use.
inline constexpr const char* kLockFile = "postmaster.pid";
// With no answer to any client for this long, the server is taken to hang.
inline constexpr Seconds kLongestSilence{120};

// Takes one server after another. The installation and the monitor outlive it.
struct ServerDirectories {
  ServerDirectories(const Installation& its_installation, const std::string& scratch,
                    const Monitor& its_monitor);

  const Installation& installation;
  const Monitor& monitor;
  faults::ScratchDirectory dir;
  std::string data;
  std::string socket_dir;
  faults::BlockStore store;
  std::optional<faults::Image> on_disk;  // what `data` holds, if that is known
  bool counts_reads = false;             // for the servers that start from now on
};

// Dies with this object. Errors throw std::runtime_error, and any wait can throw Interruption.
class Server {
 public:
  // Starts from these files. With a program for `criu`, its recorder can take snapshots.
  Server(ServerDirectories& dirs, const faults::DiskState& disk, const ServerSettings& settings,
         const std::string& criu = "");
  // Goes on from a snapshot that was taken at this directories. Throws CriuError if it cannot.
  Server(ServerDirectories& dirs, const faults::Snapshot& snapshot, const std::string& criu);

  // Waits until it takes connections, and returns false if it has failed instead.
  bool AwaitReady();
  // Serves its calls, as Recorder::Work does.
  void Work(Seconds longest, std::vector<pollfd> others = {});
  // Works until then, or until it has ended.
  void Linger(Seconds longest);
  // Connects a client that runs on our own stack.
  Connection Connect();
  void ShutDown();

  faults::Recorder& recorder() { return recorder_; }
  const std::string& socket_dir() const { return dirs_.socket_dir; }
  bool has_ended() const { return recorder_.StatusOf(kPostmaster).has_value(); }
  bool has_panicked() const { return has_panicked_; }
  // Returns the first thing in its log that no injected error explains.
  const std::optional<faults::Failure>& failure() const { return failure_; }
  // Whether an injected error accounts for it.
  bool FaultExplains(const Message& message) const {
    return recorder_.has_injected() && message.is_about_io();
  }
  // Throws if it is the machine that is at fault.
  void RefuseShortage(const Message& message) const;

  // Kills it.
  faults::ProcessRecording Finish();

 private:
  static constexpr faults::Recorder::Process kPostmaster = 0;

  faults::RecorderOptions LayOut(const faults::Image& image, const std::string& criu);
  faults::RecorderOptions Prepare(const faults::DiskState& disk, const std::string& criu);
  void Read(const Message& message);

  ServerDirectories& dirs_;
  std::string unread_;  // of the log
  bool is_ready_ = false;
  bool has_panicked_ = false;
  std::optional<faults::Failure> failure_;
  faults::Recorder recorder_;
};

}  // namespace unplug::fuzz::postgres
