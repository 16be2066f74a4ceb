// Starts a scenario's programs under a recorder, waits for them, and says why one has failed.
#pragma once

#include "faults/process/recorder.h"
#include "fuzz/targets/process/program/scratch.h"

namespace unplug::fuzz {

// One of the scenario's programs has failed, hangs, or has changed no file.
class ProgramFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Without --timeout. A command that keeps writing gets this long, and one that does not gets as
// long as a judge.
inline constexpr Seconds kLongestCommand{600};

// Tells when a process that is waited for hangs.
class HangWatch {
 public:
  HangWatch(const Scenario& scenario, Seconds longest_idle)
      : longest_(scenario.timeout.value_or(kLongestCommand)), longest_idle_(longest_idle) {}

  // Takes a number that changes whenever the programs do something.
  void Note(uint64_t work) {
    if (std::exchange(work_, work) != work) idle_ = {};
  }
  bool is_overdue() const { return total_.elapsed() > longest_; }
  bool is_idle() const { return idle_.elapsed() > longest_idle_; }
  Seconds longest() const { return longest_; }
  Seconds elapsed() const { return total_.elapsed(); }

 private:
  const Seconds longest_;
  const Seconds longest_idle_;
  const Stopwatch total_;
  Stopwatch idle_;
  uint64_t work_ = 0;
};

// The calls throw ProgramFailure.
class ScenarioProcesses {
 public:
  // All arguments but the hint outlive this object. The hint ends the words of each failure.
  ScenarioProcesses(const Scenario& scenario, faults::Recorder& recorder, const Monitor& monitor,
                    std::string hint = "")
      : scenario_(scenario), recorder_(recorder), monitor_(monitor), hint_(std::move(hint)) {}

  // Runs the scenario's --recover, if it has one.
  void Recover();
  // Returns once it is ready.
  void StartServer();
  void StopServer();
  bool is_server_running() const { return has_started_server_ && !recorder_.StatusOf(server_); }

  // Serves the programs for a moment, or until one of the `others` is ready.
  void Work(std::vector<pollfd> others = {});
  // Serves them until all have ended, or for this long.
  void Linger(Seconds time);
  // Returns the process's status. `who` names it, should it hang.
  int Await(faults::Recorder::Process process, std::string_view who,
            const std::function<void(faults::Recorder&)>& meanwhile = {});
  // Adds to the message the end of what the programs have printed.
  [[noreturn]] void Fail(const std::string& message) const;

 private:
  const Scenario& scenario_;
  faults::Recorder& recorder_;
  const Monitor& monitor_;
  const std::string hint_;
  faults::Recorder::Process server_ = 0;  // in a first life, it is the first to start
  bool has_started_server_ = false;
};

}  // namespace unplug::fuzz
