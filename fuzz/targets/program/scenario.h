// What to run, how to judge what it leaves, and how hard to look.
#pragma once

#include <csignal>
#include <functional>
#include <set>

#include "faults/fault.h"
#include "faults/process/command.h"
#include "faults/process/outlet.h"
#include "faults/profile.h"
#include "fuzz/targets/program/ignore_list.h"
#include "fuzz/targets/program/monitor.h"

namespace unplug::fuzz {

struct Scenario {
  Seconds judge_timeout() const { return timeout.value_or(Seconds(30)); }

  // The disk under test.
  std::string from;
  std::string not_from;  // a folder that may lie in it, and is left out
  std::string setup;
  std::optional<faults::User> user;

  // With a server, the command is its client. All but `command` are for sh -c.
  std::vector<std::string> command;
  std::string server;
  std::string ready;
  int stop_signal = SIGTERM;
  faults::Outlet::Kind output = faults::Outlet::Kind::kTerminal;
  std::function<bool(const std::string& line)> is_promise = [](const std::string&) { return true; };

  bool picks_promises = false;  // so that some lines are expected to be ones

  // With neither command, files are compared.
  std::string check;
  std::string observe;
  IgnoreList ignore;
  bool allow_loss = false;
  bool allow_partial = false;

  const faults::Profile* profile = &faults::kPosix;
  faults::FaultSet faults = {faults::Fault::kLose, faults::Fault::kTear, faults::Fault::kTruncate};
  std::optional<Seconds> timeout;

  std::string started_in;
  std::string folder;  // of its file, or else the same
};

// How a run with an injected error comes to the call that fails.
enum class Branching : uint8_t {
  kAuto,  // with CRIU where that works and saves time
  kCriu,
  kFromStart,
};

// What one part of a search may spend.
struct Allowance {
  bool is_used_up() const { return time <= Seconds() || states == 0; }

  Seconds time = Seconds::max();
  uint64_t states = UINT64_MAX;
};

struct Budget {
  // What is left of the user's limits. Only they can stop a search short of its floor.
  Allowance LeftOfLimits(const Allowance& spent) const {
    return Left({time.value_or(Seconds::max()), states.value_or(UINT64_MAX)}, spent);
  }
  // What is left for states beyond the floor, of one of so many equal parts of the budget.
  Allowance LeftToSample(const Allowance& spent, uint64_t parts = 1) const {
    // The count keeps a quick judge from spending a minute on ever less likely states.
    const Allowance usual{Seconds(60), time ? UINT64_MAX : 20'000};
    return Left({time.value_or(usual.time) / parts, states.value_or(usual.states) / parts}, spent);
  }

  uint64_t seed = 0;
  size_t jobs = 1;
  std::optional<Seconds> time;  // these two are the user's limits
  std::optional<uint64_t> states;
  bool keep_going = false;
  std::set<std::string> accepted;

 private:
  static Allowance Left(const Allowance& whole, const Allowance& spent) {
    return {whole.time - spent.time, whole.states - std::min(whole.states, spent.states)};
  }
};

}  // namespace unplug::fuzz
