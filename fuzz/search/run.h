// A run: all that one test does, as plain data. Every subset of a valid run is valid.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "faults/model/crash_plan.h"
#include "faults/model/injector.h"
#include "faults/model/profile.h"
#include "faults/sim/scheduler.h"

namespace unplug::fuzz {

// The target gives meaning to the numbers. The first three arguments are sizes or choices, for
// which smaller is simpler; the last is a seed.
struct Operation {
  uint32_t kind = 0;
  std::array<uint32_t, 4> arguments{};
  std::string text = {};  // what the arguments stood for when it was made, if the target says so
};
inline constexpr size_t kSizedArguments = 3;

using Knobs = std::map<std::string, uint64_t>;
// One list of operations for each client.
using Clients = std::vector<std::vector<Operation>>;

struct PlannedCrash {
  faults::Sequence point = 0;
  faults::CrashPlan plan;
  uint32_t occasion = 0;  // of a crash of the other disk; they count from one in each life
};

// From a start of the machine to the end of its work. The next life begins from one of this one's
// crash states.
struct Life {
  size_t operation_count() const {
    size_t count = 0;
    for (const std::vector<Operation>& client : clients) count += client.size();
    return count;
  }
  // Returns the faults that its injections and its planned crashes use.
  faults::FaultSet planned_faults() const {
    faults::FaultSet used;
    for (const faults::Injection& injection : injections)
      used.Add(FaultOf(injection.call, injection.error));
    std::vector<PlannedCrash> all = other_disk_crashes.value_or(std::vector<PlannedCrash>());
    all.insert(all.end(), crashes.begin(), crashes.end());
    for (const PlannedCrash& crash : all) {
      if (crash.plan.kind != faults::CrashPlan::Kind::kPowerLoss) used.Add(faults::Fault::kKill);
      if (crash.plan.damage) used.Add(FaultOf(*crash.plan.damage));
      for (const faults::Harm& harm : crash.plan.harms) {
        used.Add(FaultOf(harm.fate));
        if (harm.fate == faults::Fate::kTornAndCut) used.Add(faults::Fault::kTruncate);
      }
    }
    return used;
  }

  Clients clients;
  faults::Schedule schedule;
  std::vector<faults::Injection> injections;
  uint64_t seed = 0;  // of the crashes, and of the target's own randomness
  uint32_t crash_points = 0;
  uint32_t states_per_point = 0;
  std::optional<std::string> aim;  // the site at which a search should look first
  // If there are any, they take the place of the search: the first ends this life, and each other
  // one ends the recovery from the one before.
  std::vector<PlannedCrash> crashes;
  // If this is set, it takes the place of the search on the target's other disk, which then crashes
  // only on these occasions.
  std::optional<std::vector<PlannedCrash>> other_disk_crashes;
};

struct Run {
  size_t operation_count() const {
    size_t count = 0;
    for (const Life& life : lives) count += life.operation_count();
    return count;
  }

  uint64_t seed = 0;
  faults::FaultSet faults;
  const faults::Profile* profile = &faults::kPosix;
  std::string omitted_sync;  // a site whose syncs the target is taken never to make
  Knobs knobs;
  std::vector<Life> lives;
};

}  // namespace unplug::fuzz
