// A command that is stopped for good, and of which copies go on from there.
//
// It is a chain of processes, each of which waits for the next, as a shell does. The last may have
// threads. A copy of one is a fork, whose threads are made anew and given their old registers. The
// copies run one after another, the last first, and each parent is told that its child has ended.
#pragma once

#include <csignal>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "faults/process/stopped_task.h"
#include "faults/process/tracee.h"
#include "faults/system/descriptor.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {

// For a process that is a subreaper, and has one thread. Errors throw std::runtime_error.
class FrozenCommand {
 public:
  // Looks whether the command can be frozen, and changes nothing. `tasks` are all of its tasks,
  // which we trace at every call; `caller` is stopped at the entry of one. The command may have
  // the `streams` open, and nothing in the `directory`.
  FrozenCommand(pid_t first, pid_t caller, const std::set<pid_t>& tasks,
                const std::set<FileId>& streams, const std::string& directory);
  FrozenCommand(const FrozenCommand&) = delete;
  FrozenCommand& operator=(const FrozenCommand&) = delete;
  ~FrozenCommand();

  // Returns the files that it has mapped, shared and writable. Each copy finds their bytes as they
  // were.
  std::set<std::string> SharedFiles() const;
  // Stops all tasks. If that throws, they can still go on, and their tracer hears of the stops.
  void Stop();
  // Takes the stopped tasks for good. If that throws, they are of no more use.
  void Freeze();

  size_t length() const { return chain_.size(); }
  // Returns those of its processes that are our children.
  std::set<pid_t> Children() const;
  // Makes a copy of the process at this place in the chain, as our child and in a session of its
  // own. `status` is how the copy of the next one has ended. Returns its tasks, the main one first,
  // all stopped and traced.
  std::vector<pid_t> Copy(size_t place, int status) const;

 private:
  struct Thread {
    pid_t task = 0;
    ThreadState state;
    uint64_t cleared_at_exit = 0;  // the word that pthread_join waits on
    stack_t signal_stack{};
    Arguments restartable_sequences{};  // of rseq; zeros if it has none
  };
  struct Process {
    pid_t number() const { return threads.at(0).task; }

    std::vector<Thread> threads;  // the main one first
    std::string working_directory;
    std::map<int, uint64_t> positions;  // of its open files, which all copies share
    std::vector<std::pair<Tracee::Mapping, std::vector<uint8_t>>> shared;
    uint64_t instruction = 0;  // of a system call
    uint64_t page = 0;         // that we have mapped in it, for the arguments of calls
    pid_t mould = 0;           // a fork of it that is our child, and that makes the copies
  };

  void NoteFiles(Process& process) const;
  void FreezeProcess(Process& process);

  pid_t caller_;
  std::set<FileId> streams_;
  std::string directory_;
  std::vector<Process> chain_;
  std::vector<Descriptor> owned_;  // the processes that die with this object
};

}  // namespace unplug::faults
