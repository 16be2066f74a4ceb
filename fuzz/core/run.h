// A run: all that one test does, as plain data. Every subset of a valid run is valid.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "faults/injector.h"
#include "faults/profile.h"
#include "faults/scheduler.h"

namespace unplug::fuzz {

// The target gives meaning to the numbers.
struct Operation {
  uint32_t kind = 0;
  std::array<uint32_t, 4> arguments{};
};

using Knobs = std::map<std::string, uint64_t>;
// One list of operations for each client.
using Clients = std::vector<std::vector<Operation>>;

// From a start of the machine to the end of its work. The next life begins from one of this one's
// crash states.
struct Life {
  Clients clients;
  faults::Schedule schedule;
  std::vector<faults::Injection> injections;
  uint64_t seed = 0;  // of the crashes, and of the target's own randomness
  uint32_t crash_points = 0;
  uint32_t states_per_point = 0;
};

struct Run {
  size_t operation_count() const {
    size_t count = 0;
    for (const Life& life : lives) {
      for (const std::vector<Operation>& client : life.clients) count += client.size();
    }
    return count;
  }

  uint64_t seed = 0;
  faults::FaultSet faults;
  const faults::Profile* profile = &faults::kPosix;
  Knobs knobs;
  std::vector<Life> lives;
};

}  // namespace unplug::fuzz
