// The commands that a sandbox keeps frozen, and the choice of which to freeze next.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>

#include "faults/process/frozen_command.h"
#include "fuzz/targets/process/command_output.h"
#include "fuzz/targets/process/warm_up.h"

namespace unplug::fuzz {

// A command that waits just before its first touch of the state.
struct WarmStart {
  faults::Command command;
  WarmUp warm_up;
  CommandOutput output;  // so far
  std::unique_ptr<faults::FrozenCommand> frozen;
  faults::Descriptor input;  // of which it has read nothing, so that each copy can get its own
};

class WarmStarts {
 public:
  // What is known of one command, whatever its environment.
  struct Statistics {
    // Whether its next cold run should be traced and frozen.
    bool is_worth_a_warm_up() const;

    uint64_t cold_runs = 0;
    Seconds quickest_cold = Seconds::max();
    uint64_t warm_runs = 0;
    uint64_t warm_ups = 0;
    bool is_wary = false;  // see WarmUp
    std::string error;     // that the latest warm-up has met
    std::string why_cold;  // once unplug has given up
  };

  Statistics& StatisticsOf(const faults::Command& command) {
    return statistics_[command.arguments];
  }
  // Returns one that fits the command, and the files as they are now; or null.
  WarmStart* Find(const faults::Command& command, bool has_input);
  // May drop another.
  WarmStart& Add(WarmStart start);
  void Drop(const WarmStart& start);
  // Returns those of our children that are frozen.
  std::set<pid_t> Children() const;

 private:
  std::map<std::vector<std::string>, Statistics> statistics_;
  std::list<WarmStart> starts_;  // the latest used first
};

}  // namespace unplug::fuzz
