// Time, and the line to whoever waits, for work on real processes.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace unplug::fuzz {

using Seconds = std::chrono::duration<double>;

// Unwinds whatever is waiting when the user has had enough.
class Interruption : public std::exception {};

// The user's --time has run out while a judge or the command was still running.
class OutOfTime : public std::exception {};

struct Monitor {
  void StopIfInterrupted() const {
    if (interrupted()) throw Interruption();
  }

  std::function<bool()> interrupted = [] { return false; };
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  std::function<void(const std::string&)> tell = [](const std::string&) {};
};

class Stopwatch {
 public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace unplug::fuzz
