// Chooses the calls of a recording that are made to fail, each in a run of its own.
#pragma once

#include "fuzz/targets/program/court.h"

namespace unplug::fuzz {

struct Injections {
  std::vector<faults::Injection> all;
  size_t in_floor = 0;  // the first so many have each error once at each place
};

// Every error that the scenario's faults allow at every call. The places in the program take turns,
// syncs first, and each starts with its first and its last call.
Injections ChooseInjections(const Court& court, uint64_t seed);

// Whether another run with no error made the same promises, with data that the judge finds the
// same. That court has borrowed the promises of the first.
bool Repeats(Court& first, Court& again);

}  // namespace unplug::fuzz
