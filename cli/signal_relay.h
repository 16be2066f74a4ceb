// Passes on the signals that are meant for a command, and that were sent to us in its place.
#pragma once

#include <chrono>
#include <csignal>
#include <map>

#include "faults/in_place/power_switch.h"

namespace unplug::cli {

// The command is in our process group. A signal from the terminal, or to the whole group, reaches
// it by itself, and must not come a second time.
class SignalRelay {
 public:
  // Blocks the signals for the rest of this process's life, so that its summary gets written.
  SignalRelay();

  // Becomes readable when Relay has work.
  int descriptor() const { return signals_.get(); }
  // Is told each signal that the command gets.
  void NoteDelivery(const siginfo_t& signal);
  void Relay(faults::PowerSwitch& power);

 private:
  faults::Descriptor signals_;
  // By signal: who has last sent it to the command, and when it came.
  std::map<int, std::pair<pid_t, std::chrono::steady_clock::time_point>> deliveries_;
};

}  // namespace unplug::cli
