// Follows programs, with all their threads and children, and stops them at file calls.
#pragma once

#include <csignal>
#include <set>

#include "faults/descriptor.h"
#include "faults/process/command.h"
#include "faults/process/file_call.h"

namespace unplug::faults {

// The tasks die with this object, and with its process. That has one thread, and waits for no other
// child meanwhile. Errors throw std::system_error.
class Tracer {
 public:
  struct Event {
    enum class Kind : uint8_t {
      kCall,    // the task waits for Resume, Follow or Refuse
      kReturn,  // from a call that was followed; it waits for Resume
      kExec,
      kEnd,
    };

    Kind kind{};
    pid_t task = 0;
    int64_t value = 0;  // the call's number, its result, or the status of waitpid
    Arguments arguments{};
  };

  Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  pid_t Start(const Launch& launch);
  const std::set<pid_t>& tasks() const { return tasks_; }

  // Becomes readable when there may be an event.
  int descriptor() const { return signals_.get(); }
  // Nothing if there is none now.
  std::optional<Event> Next();

  static void Resume(pid_t task);
  static void Follow(pid_t task);
  // The call is not made, and gives this result.
  static void Refuse(pid_t task, int64_t result);

  // Before a call, or after it to put the register back.
  static void SetThirdArgument(pid_t task, uint64_t value);

  // And those that they have yet to start. The events of their ends follow.
  void KillAll();

 private:
  std::optional<Event> OnStop(pid_t task, int status);

  std::vector<sock_filter> filter_;
  sigset_t blocked_before_{};
  Descriptor signals_;
  std::set<pid_t> tasks_;
  bool killing_ = false;
};

}  // namespace unplug::faults
