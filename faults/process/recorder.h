// Runs unmodified programs, and journals what they do to one directory and what they promise.
#pragma once

#include <poll.h>

#include <chrono>
#include <deque>

#include "faults/process/async_calls.h"
#include "faults/process/call_watcher.h"
#include "faults/process/criu.h"
#include "faults/process/stalls.h"
#include "faults/process/task_activity.h"
#include "faults/process/tracer.h"
#include "faults/system/output_capture.h"

namespace unplug::faults {

// The other side of a recording that has no end, and so keeps no journal.
class RecordingListener : public TaskListener, public EntryListener {
 public:
  // Comes after the task's last entry.
  virtual void OnTaskEnd(pid_t task) = 0;
  // The task is about to send SIGKILL, and waits for Tracer::Resume or Tracer::Refuse.
  virtual void OnKill(const Tracer::Event& call) = 0;

 protected:
  ~RecordingListener() = default;
};

struct RecorderOptions {
  ExecContext exec_context;  // its directory has no symlink in its path
  const Profile* profile = &kPosix;
  OutputCapture::Kind output = OutputCapture::Kind::kTerminal;
  std::function<bool(const std::string& line)> is_promise = [](const std::string&) { return true; };
  std::vector<Injection> injections;  // they count the calls on the directory alone
  // The program for snapshots. The recorded programs then run in a PID namespace.
  std::string criu;
  std::string scratch;  // a ScratchDirectory's path; it may be empty unless there are snapshots
  // If the caller knows what the directory holds, the journal goes on from there.
  std::optional<PageCache> start;
  // Recordings that share these give the same stack the same id. Null for no stacks.
  std::shared_ptr<Stacks> stacks = std::make_shared<Stacks>();
  bool skips_syncs = false;  // they are journalled, and succeed at once
  // Gets all that the programs print beside their promises, in pieces.
  std::function<void(const std::string&)> on_messages;
  bool counts_reads = false;  // so that they can be made to fail; that slows each read
  // The programs get these beside their standard streams. CRIU restores none whose file has grown.
  std::vector<int> inherited = InheritedDescriptors();
  // With these two the programs work in place: in the tracker's directories, and on our own
  // standard streams. They make no promise, and no call is stalled or made to fail.
  std::shared_ptr<DirectoryTracker> tracker;
  RecordingListener* listener = nullptr;
};

inline constexpr size_t kMaxEntries = 1'000'000;
inline constexpr size_t kMaxLineBytes = size_t{16} << 20;

// What a recorder knows of its programs, beside their files.
struct RecorderState {
  struct Started {
    pid_t number = 0;
    std::optional<int> status;
  };
  std::vector<Started> started;
  std::optional<size_t> command;  // its place among those
  Sequence command_start = 0;
  std::pair<pid_t, Origin> last_printer;
  uint64_t bytes_printed = 0;
  uint64_t bytes_read = 0;
  std::string line;              // so far
  Sequence line_printed_at = 0;  // the entry that was next when its last piece came
  uint64_t lines_passed_over = 0;
  std::string messages;
  bool ran_out_of_space = false;
  std::set<std::string_view> refused;
  Injector injector{{}};
  std::vector<FallibleCall> fallible_calls;
};

// A recording under way: its processes, their disk and its journal. Any number of recorders can go
// on from it, one at a time. Its process numbers are those inside the PID namespace.
struct Snapshot {
  std::shared_ptr<const Dump> dump;
  CallWatcher::Memory files;
  RecorderState state;
};

// The programs make progress only inside Work, and die with this object. Errors throw
// std::runtime_error.
class Recorder final : AsyncCalls::Observer {
 public:
  enum class Role : uint8_t {
    kCommand,  // its lines and its successful exit are promises
    kSilent,   // makes no promise by itself
  };
  // They count from zero, in the order of their starts.
  using Process = size_t;

  // Starts a recording. With a snapshot, the directory holds its files, and CriuError says that its
  // processes did not come back.
  Recorder(RecorderOptions options, BlockStore& store, const Snapshot* from = nullptr);

  // Only the role kCommand gets the input.
  Process Start(const Command& command, Role role, int input = STDIN_FILENO);
  // Serves the programs, and waits for them if they want nothing. Returns after about this long at
  // the latest, at a signal, and when one of the `others` is ready.
  void Work(std::chrono::milliseconds longest, std::vector<pollfd> others = {});

  pid_t NumberOf(Process process) const { return state_.started.at(process).number; }
  // Returns the process's status, once it has ended.
  std::optional<int> StatusOf(Process process) const { return state_.started.at(process).status; }
  bool has_calls_under_way() const { return !in_flight_.empty(); }
  bool all_ended() const { return tracer_.tasks().empty(); }
  // Returns the first call that it has made fail.
  const std::optional<InjectionHit>& hit() const { return hit_; }
  const Journal& journal() { return watcher_.journal(); }
  uint64_t bytes_printed() const { return state_.bytes_read; }
  // Returns, in words, the I/O that has been refused since it could not be recorded.
  const std::set<std::string_view>& refused() const { return state_.refused; }
  const std::vector<FallibleCall>& fallible_calls() const { return state_.fallible_calls; }
  Injector& injector() { return state_.injector; }
  // Returns the end of what they have printed.
  const std::string& messages() const { return state_.messages; }
  // Records a promise that the programs make by other means than a line. Returns its entry.
  Sequence Promise(std::string words);

  // From now until the command's exit, asks the chooser before and after each call on the disk that
  // another task could outrun.
  void ChooseStalls(StallChooser chooser) { chooses_stall_ = std::move(chooser); }
  bool chooses_stalls() const { return static_cast<bool>(chooses_stall_); }
  // Has it ask at reads too, if they are counted.
  void StallAtReads() { stalls_at_reads_ = true; }
  // Returns the number of the latest stall, from one, or zero if none is under way.
  uint64_t latest_stall() const { return stalls_.empty() ? 0 : stalls_.begun(); }
  // Has the injections count only the calls from this stack, until one of them fails.
  void AimErrorsAt(StackId stack) { aim_ = stack; }
  // Ends the stalls under way.
  void Release() { EndStalls(true); }

  // Has the next call that can fail, and all later ones, wait for Unpause or TakeSnapshot.
  void PauseAtNextFallibleCall() { pause_ = Pause::kWanted; }
  bool paused() const { return pause_ == Pause::kHeld; }
  void Unpause();
  // Saves the programs and their files. The programs go on afterwards, also if it throws CriuError.
  Snapshot TakeSnapshot();

  // From here to Finish, all is for a recording in place.
  // Journals the stores that have been made through mappings.
  void CatchUp() { watcher_.CatchUp(); }
  // Finishes the calls under way that may change a file, and runs `work` before any other begins.
  // All stores through mappings are journalled by then.
  void BetweenCalls(const std::function<void()>& work);
  // Within that: stops the tasks that `chooses` picks for good, also any that they start meanwhile.
  // A sync that one of them waits for is left out of the journal.
  void Halt(const std::function<bool(pid_t)>& chooses);
  // Stops looking for stores to these files, which only halted tasks have mapped.
  void ForgetMappings(const std::set<Inode>& files) { watcher_.ForgetMappings(files); }
  // Within that: kills the tasks that are halted, and waits until they have gone.
  void KillHalted();
  const std::set<pid_t>& tasks() const { return tracer_.tasks(); }

  // Kills what still runs. Throws unless the journal accounts for all that is in the directory.
  ProcessRecording Finish();

 private:
  enum class Pause : uint8_t { kNone, kWanted, kHeld };
  struct Admission {
    enum class Kind : uint8_t { kResume, kFollow, kWait, kRefuse } kind{};
    int error = 0;  // of a call that is refused; with zero it succeeds
  };

  void Handle(const Tracer::Event& event);
  void ServeQueue();
  void Begin(const Tracer::Event& event);
  // Decides what becomes of a call. `event` is null for an asynchronous request.
  Admission Admit(pid_t task, const FileCall& call, const Tracer::Event* event);
  // Returns whether the task is kept waiting at this event.
  bool StallAt(const Tracer::Event& event, const CallWatcher::Watch& watch);
  // `are_others_busy` spares it a look at each task.
  void EndStalls(bool all, bool are_others_busy = false);
  // Whether the command has been started, or has no part in this recording, and has not ended.
  bool IsAtWork() const;
  // Returns the errno that the call is to fail with, or zero.
  int Inject(pid_t task, const FileCall& call, const CallWatcher::Watch& watch);
  void OnReturn(const Tracer::Event& event);
  bool Matters(const FileCall& call) const override;
  int BeginRequest(pid_t task, const FileCall& call) override;
  AsyncCalls::Effect EndRequest(pid_t task, const FileCall& call, int64_t result) override;
  void NoteRefusal(std::string_view what) override { state_.refused.insert(what); }
  void End(pid_t task, CallWatcher::Result result);
  // Takes what has been printed, and waits until that is at least `bytes` in all.
  void ReadOutput(uint64_t bytes = 0);
  void AddToLine(std::string_view text);
  void ReadErrors();
  void Promise(std::string words, Origin origin, pid_t task);
  // Returns the program of a task that is still there and has work on the disk, or nothing.
  std::string WriterAtWork() const;
  void Restore(const Snapshot& snapshot);
  // Stops every task between two calls.
  void Freeze();
  // Returns the open files that the programs have from us.
  std::vector<int> SharedDescriptors() const;

  RecorderOptions options_;
  Descriptor nothing_;
  OutputCapture output_;
  OutputCapture errors_;
  std::optional<PidNamespace> pid_namespace_;  // cannot end before the tracer has reaped its tasks
  Tracer tracer_{options_.listener != nullptr ? Tracer::Stops::kAtChangesAndKills
                 : options_.counts_reads      ? Tracer::Stops::kAtChangesAndReads
                                              : Tracer::Stops::kAtChanges,
                 options_.scratch, options_.listener};
  CallWatcher watcher_;
  RecorderState state_;

  std::map<pid_t, CallWatcher::Watch> in_flight_;
  pid_t exclusive_ = 0;              // the task whose call the others wait for
  std::deque<Tracer::Event> queue_;  // their calls
  Pause pause_ = Pause::kNone;
  bool is_between_calls_ = false;
  std::map<pid_t, Origin> printing_;
  TaskActivity activity_{tracer_.tasks()};
  AsyncCalls async_{*this, tracer_.tasks()};
  StallChooser chooses_stall_;
  bool stalls_at_reads_ = false;
  std::optional<StackId> aim_;
  Stalls stalls_;
  std::map<pid_t, Sequence> stalled_at_;  // of the tasks that are kept waiting before a call
  std::optional<InjectionHit> hit_;
  std::map<pid_t, uint64_t> shortened_;  // the lengths that their calls had
};

}  // namespace unplug::faults
