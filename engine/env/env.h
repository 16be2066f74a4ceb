// All that the engine takes from the world: files, tasks, waiting, time and randomness. The same
// engine runs on PosixEnv and in the simulator.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "engine/env/bugs.h"
#include "engine/env/statistics.h"
#include "engine/format/bytes.h"
#include "engine/format/events.h"
#include "engine/format/probes.h"

namespace unplug::engine {

// The engine is written in the vocabulary of its format.
using namespace format;  // NOLINT(google-build-using-namespace)

// File calls answer as the kernel's do: a count or zero, or a negated errno. They may be short or
// interrupted; storage/data_directory.h deals with that.
using IoResult = int64_t;

// An open file. Safe to use from several tasks at once.
class File {
 public:
  virtual ~File() = default;
  virtual IoResult Read(uint64_t offset, MutableBytes into) = 0;
  virtual IoResult Write(uint64_t offset, Bytes data) = 0;
  virtual IoResult WriteZeros(uint64_t offset, uint64_t length) = 0;
  virtual IoResult Allocate(uint64_t offset, uint64_t length) = 0;
  virtual IoResult Truncate(uint64_t length) = 0;
  virtual IoResult Size() = 0;
  // Lets the disk begin on what a later Sync will wait for. It promises nothing.
  virtual void StartWriteback(uint64_t /*offset*/, uint64_t /*length*/) {}
  // Makes the file durable. `site` is a literal that names the call in traces.
  virtual IoResult Sync(const char* site) = 0;
};

// A running task. Destroying the handle waits for the task to end.
class Task {
 public:
  virtual ~Task() = default;
};

// The engine's line that a trace names.
using Where = std::source_location;

using WaitWord = std::atomic<uint32_t>;

// One data directory and the machine around it. Must outlive all that it hands out.
class Env {
 public:
  enum class OpenMode : uint8_t { kExisting, kCreate };
  static constexpr uint64_t kForever = UINT64_MAX;

  Env(const Env&) = delete;
  Env& operator=(const Env&) = delete;
  virtual ~Env() = default;

  // Paths are relative to the data directory, which itself is ".".
  virtual IoResult Open(const std::string& path, OpenMode mode, std::unique_ptr<File>& file) = 0;
  virtual IoResult MakeDirectory(const std::string& path) = 0;
  virtual IoResult List(const std::string& path, std::vector<std::string>& names) = 0;
  virtual IoResult Rename(const std::string& from, const std::string& to) = 0;
  virtual IoResult Remove(const std::string& path) = 0;
  virtual IoResult SyncDirectory(const std::string& path, const char* site) = 0;
  // Returns the path as a user would name it.
  virtual std::string Locate(const std::string& path) const = 0;

  virtual std::unique_ptr<Task> Spawn(std::string_view name, std::function<void()> body) = 0;
  // Sleeps if `word` still holds `expected`, until a WakeAll or the timeout. May return early.
  virtual void Wait(const WaitWord& word, uint32_t expected, uint64_t timeout_us) = 0;
  virtual void WakeAll(const WaitWord& word) = 0;

  virtual uint64_t Random() = 0;

  Statistics& statistics() { return statistics_; }

  // The hooks below cost one predictable branch on a real disk.

  // Marks a lock, pin or atomic step before which another task may run.
  void Preempt(Where where = Where::current()) {
    if (hooks_.simulated) OnPreempt(where);
  }
  void Hit(Probe probe, Where where = Where::current()) {
    if (hooks_.simulated) OnProbe(probe, where);
  }
  void Report(const Event& event, Where where = Where::current()) {
    if (hooks_.observed) OnEvent(event, where);
  }
  // Says who asks for the file calls that this task makes next.
  void At(Where where) {
    if (hooks_.observed) OnAt(where);
  }
  bool HasBug(Bug bug) const { return hooks_.bug == bug; }

 protected:
  struct Hooks {
    bool simulated;
    bool observed;
    Bug bug;
  };

  explicit Env(Hooks hooks = {false, false, Bug::kNone}) : hooks_(hooks) {}
  virtual void OnPreempt(Where /*where*/) {}
  virtual void OnProbe(Probe /*probe*/, Where /*where*/) {}
  virtual void OnEvent(const Event& /*event*/, Where /*where*/) {}
  virtual void OnAt(Where /*where*/) {}

 private:
  Hooks hooks_;
  Statistics statistics_;
};

}  // namespace unplug::engine
