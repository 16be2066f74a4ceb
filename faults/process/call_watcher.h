// Decides which file calls matter, and what to look at once each has returned.
#pragma once

#include "faults/process/directory_tracker.h"
#include "faults/process/file_call.h"
#include "faults/process/recording.h"

namespace unplug::faults {

// Takes the entries of a journal that is not kept.
class EntryListener {
 public:
  virtual void OnEntry(const Entry& entry, const Origin& origin) = 0;
  // The task maps the file, and so may be the one that makes a later store to it. All earlier
  // stores have been journalled.
  virtual void OnMapping(pid_t task, Inode inode) = 0;
  virtual void OnLastMappingGone(Inode inode) = 0;

 protected:
  ~EntryListener() = default;
};

class CallWatcher {
 public:
  // Empty if the task died in the call.
  using Result = std::optional<int64_t>;

  struct Watch {
    std::function<void(Result)> finish;
    // No other call may start before it has finished, or what is then read back could be theirs.
    // Never for a call that may wait for another task.
    bool exclusive = true;
    CallFacts facts;
    Origin origin;       // with the file that the call names
    bool syncs = false;  // it returns only once something is durable
    bool only_syncs = false;
    bool outside = false;  // it leaves the disk alone, and has no origin
    int refusal = 0;       // the errno with which the call must fail, in place of being made
  };

  // All that another watcher needs to go on, with a copy of the directory and of the tasks.
  struct Memory {
    struct Mapped {
      bool writable = false;
      Origin origin;
    };
    // A file with no name, which a task has open.
    struct Nameless {
      pid_t task = 0;  // inside its PID namespace
      std::string descriptor;
      Inode inode{};
    };

    PageCache cache;
    std::shared_ptr<Stacks> stacks;
    std::vector<Origin> origins;
    OutsideFiles outside;
    std::map<Inode, Mapped> mapped;
    std::vector<Nameless> nameless;
  };

  // Starts to watch the tracker's directory. `tasks` are all that are traced, at any time. With
  // null for `stacks`, origins have none. With a listener, the journal stays empty.
  CallWatcher(std::shared_ptr<DirectoryTracker> tracker, std::shared_ptr<Stacks> stacks,
              const std::set<pid_t>& tasks, EntryListener* listener = nullptr)
      : tracker_(std::move(tracker)),
        tasks_(tasks),
        listener_(listener),
        stacks_(std::move(stacks)) {}
  CallWatcher(const std::string& directory, BlockStore& store, Memory memory,
              const std::set<pid_t>& tasks);

  // Returns what a snapshot needs. The tasks are stopped, with no call in flight.
  Memory Remember();
  // Finds the open files with no name again, once the tasks are back. `outer` gives our number for
  // each one's own.
  void FindNameless(const Memory& memory, const std::map<pid_t, pid_t>& outer);

  const Journal& journal() { return tracker_->cache().journal(); }
  std::vector<std::string> TakeSharedMemory() { return tracker_->outside().TakeSharedMemory(); }

  // Looks at a call before it is made. Returns nothing if it needs no look once it has returned.
  // `status` is that of its path, or zeros. A sync does not cover the `incomplete` entries.
  std::optional<Watch> Begin(const Tracee& tracee, const FileCall& call, const struct stat& status,
                             std::vector<Sequence> incomplete);
  void Finish(const Watch& watch, Result result);
  Origin OriginOf(const Tracee& tracee, std::string_view call);
  // Forgets a task that has ended, or runs another program.
  void Forget(pid_t task);

  void Promise(std::string words, const Origin& origin);
  void MarkOverlapped(Sequence promise);
  // Notes that the task of the latest entry is kept waiting after its call.
  void MarkStalled() { origins_.back().stalled_at = journal().next_sequence(); }
  // Journals the stores that have been made through mappings.
  void CatchUp() { LookAtMappings(Look::kAll); }
  // Does the same, and lets go of the files that are no longer mapped.
  void CatchUpAndPrune() { LookAtMappings(Look::kAllAndPrune); }

  void ForgetMappings(const std::set<Inode>& files);

  // Returns the recording, once the tasks have all gone.
  ProcessRecording Conclude();

 private:
  enum class Look : uint8_t { kIfCheap, kAll, kAllAndPrune };
  struct MappedFile {
    DirectoryTracker::File file;
    FileId id;
    bool writable = false;
    Origin origin;
    int calls_in_flight = 0;  // that map it, and so do not show in /proc yet
  };

  std::optional<Watch> Choose(const Tracee& tracee, const FileCall& call,
                              const struct stat& status);
  Tracee::OpenFile OpenFileOf(const Tracee& tracee, const FileCall& call);
  std::optional<Watch> OnData(const Tracee& tracee, const FileCall& call,
                              const struct stat& status);
  std::optional<Watch> OnRead(const Tracee& tracee, const FileCall& call,
                              const struct stat& status);
  Watch OnWrite(const Tracee& tracee, const FileCall& call, const DirectoryTracker::File& file,
                uint64_t most_bytes);
  std::optional<Watch> OnOpen(const Tracee& tracee, const FileCall& call,
                              const struct stat& status);
  std::optional<Watch> OnName(const FileCall& call);
  std::optional<Watch> OnNameOutside(const FileCall& call);
  std::optional<Watch> OnTraits(const FileCall& call);
  // Returns the syncs that an msync makes, one for each mapping of a file on the disk.
  std::vector<Entry> SyncsOfRange(const Tracee& tracee, const FileCall& call);
  std::optional<Watch> OnSync(const Tracee& tracee, const FileCall& call,
                              const struct stat& status);
  std::optional<Watch> OnMap(const Tracee& tracee, const FileCall& call, const struct stat& status);
  void OnProtect(const Tracee& tracee, const FileCall& call);

  void MakeWritable(MappedFile& mapped);
  void LetGo(const MappedFile& mapped);
  // Journals the stores that have been made through mappings.
  void LookAtMappings(Look look);
  // Records the sync of a call that has the effect of an fsync, by an attribute of its file or
  // directory.
  void RecordImpliedSync(Inode inode);
  // Gives this origin to the entries that have none yet.
  void Attribute(const Origin& origin);

  std::shared_ptr<DirectoryTracker> tracker_;
  const std::set<pid_t>& tasks_;
  EntryListener* listener_ = nullptr;
  std::vector<Origin> origins_;
  std::shared_ptr<Stacks> stacks_;
  std::map<pid_t, std::string> programs_;
  std::map<std::pair<pid_t, uint64_t>, Descriptor> descriptions_;  // by task and descriptor
  std::vector<Sequence> incomplete_;                               // as the call at hand begins
  std::map<Inode, MappedFile> mapped_;
  std::optional<Inode> being_changed_;  // by an exclusive call
};

}  // namespace unplug::faults
