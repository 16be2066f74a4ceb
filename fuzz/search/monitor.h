// Time, and the line to whoever waits.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace unplug::fuzz {

using Seconds = std::chrono::duration<double>;

// Unwinds whatever is waiting when the user has had enough.
class Interruption : public std::exception {};

// The user's --time has run out while a judge or the command was still running.
class OutOfTime : public std::exception {};

// The user's side of long work.
struct Monitor {
  void StopIfInterrupted() const {
    if (interrupted()) throw Interruption();
  }

  std::function<bool()> interrupted = [] { return false; };
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  std::function<void(const std::string&)> tell = [](const std::string&) {};
};

// What one part of a search may spend.
struct Allowance {
  bool is_used_up() const { return time <= Seconds() || states == 0; }
  Allowance operator-(const Allowance& spent) const {
    return {time - spent.time, states - std::min(states, spent.states)};
  }
  Allowance operator/(uint64_t parts) const { return {time / parts, states / parts}; }
  Allowance AtMost(const Allowance& most) const {
    return {std::min(time, most.time), std::min(states, most.states)};
  }

  Seconds time = Seconds::max();
  uint64_t states = UINT64_MAX;
};

// The user's --time and --max-states.
struct Budget {
  // Returns these limits. Only they can stop a search short of its floor.
  Allowance limits() const { return {time.value_or(Seconds::max()), states.value_or(UINT64_MAX)}; }
  // Returns the same, or the defaults, for the states beyond the floor. The default count keeps a
  // quick judge from spending a minute on ever less likely states.
  Allowance beyond_floor() const {
    return {time.value_or(Seconds(60)), states.value_or(time ? UINT64_MAX : 20'000)};
  }

  std::optional<Seconds> time;
  std::optional<uint64_t> states;
};

class Stopwatch {
 public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace unplug::fuzz
