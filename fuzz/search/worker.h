// A child process that performs runs, so that a sanitizer abort or a crash ends only the child.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>

#include "faults/system/descriptor.h"
#include "fuzz/search/channel.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

// The causes of hangs that no step budget has caught.
inline constexpr const char* kOutOfProcessorTime = "processor time";
inline constexpr const char* kStuck = "stuck";

// A worker that has a run, and gets no processor time for this long, is taken to hang.
inline constexpr std::chrono::seconds kStuckAfter{15};

// The child dies with this object, and with its parent. System errors throw std::system_error.
class Worker {
 public:
  // Starts the child. `main` runs in the child, and answers each request with an encoded result.
  // One that `clears_up` ends by itself when we hang up, and gets some time for that.
  explicit Worker(const std::function<void(const Channel&)>& main, bool clears_up = false);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void Send(const std::string& request);
  // Kills a child that has had no processor time for this long. Call it often, while it has a run.
  void EndIfStuck(std::chrono::duration<double> limit);
  // Whether the run has ended, or does so within a tenth of a second.
  bool Await() const;
  // Becomes readable when the run has ended.
  int descriptor() const { return socket_.get(); }
  // Waits for the run. If the child has died of it, the result is a finding, and alive() is false.
  RunResult Finish();
  bool alive() const { return pid_ > 0; }
  // Returns the child's last note.
  std::string note() const;

 private:
  Finding ExplainDeath();

  bool clears_up_;
  faults::Descriptor socket_;
  faults::Descriptor errors_;  // the child's standard error
  faults::Descriptor notes_;
  pid_t pid_ = 0;
  std::chrono::steady_clock::time_point looked_at_;
  std::chrono::nanoseconds processor_time_{};  // then
  std::chrono::duration<double> idle_{};
  bool stuck_ = false;
};

}  // namespace unplug::fuzz
