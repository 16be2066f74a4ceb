// Runs unmodified programs, and journals what they do to one directory and what they promise.
#pragma once

#include <chrono>
#include <deque>

#include "faults/process/call_watcher.h"
#include "faults/process/outlet.h"
#include "faults/process/tracer.h"

namespace unplug::faults {

struct RecorderOptions {
  Workplace workplace;  // its directory has no symlink in its path
  const Profile* profile = &kPosix;
  Outlet::Kind output = Outlet::Kind::kTerminal;
  std::function<bool(const std::string& line)> is_promise = [](const std::string&) { return true; };
  std::vector<Injection> injections;  // they count the calls on the directory alone
};

inline constexpr size_t kMaxEntries = 1'000'000;

// The programs make progress only inside Work, and die with this object. Errors throw
// std::runtime_error.
class Recorder {
 public:
  enum class Role : uint8_t {
    kCommand,  // has our standard input; its lines and its successful exit are promises
    kHelper,
  };

  Recorder(RecorderOptions options, BlockStore& store);

  pid_t Start(Command command, Role role);
  // Serves the programs, and waits for them if they want nothing. Returns after about this long at
  // the latest, and at a signal.
  void Work(std::chrono::milliseconds longest);

  // Of a process that Start returned, once it has ended.
  std::optional<int> StatusOf(pid_t process) const { return statuses_.at(process); }
  bool all_ended() const { return tracer_.tasks().empty(); }
  bool has_struck() const { return strike_.has_value(); }
  size_t entry_count() { return watcher_.journal().entries().size(); }
  // The end of what they have printed.
  const std::string& messages() const { return messages_; }

  // Kills what still runs. Throws unless the journal accounts for all that is in the directory.
  Recording Finish();

 private:
  void Handle(const Tracer::Event& event);
  void Begin(const Tracer::Event& event);
  // Returns whether the call has been refused.
  bool Inject(pid_t task, const FileCall& call, const CallWatcher::Watch& watch);
  void End(pid_t task, CallWatcher::Result result);
  // Takes what has been printed, and waits until that is at least `bytes` in all.
  void ReadOutput(uint64_t bytes = 0);
  void Promise(std::string words, const Origin& origin, pid_t task);

  RecorderOptions options_;
  Outlet output_;
  Outlet errors_;
  Tracer tracer_;
  CallWatcher watcher_;
  std::map<pid_t, std::optional<int>> statuses_;
  pid_t command_ = 0;

  std::map<pid_t, CallWatcher::Watch> in_flight_;
  pid_t exclusive_ = 0;              // the task whose call the others wait for
  std::deque<Tracer::Event> queue_;  // their calls

  std::map<pid_t, Origin> printing_;
  std::pair<pid_t, Origin> last_printer_;
  uint64_t bytes_printed_ = 0;
  uint64_t bytes_read_ = 0;
  std::string line_;
  uint64_t lines_passed_over_ = 0;
  std::string messages_;

  // The live tasks that have changed a file, and whether another has promised since.
  std::map<pid_t, bool> writers_;
  bool overlap_ = false;
  std::set<std::string_view> refused_;

  Injector injector_{options_.injections};
  std::vector<FallibleCall> fallible_calls_;
  std::optional<Strike> strike_;
  std::map<pid_t, uint64_t> shortened_;  // the lengths that their writes had
};

}  // namespace unplug::faults
