// Draws the runs on PostgreSQL. Each switches on a few features, so that these meet each other
// often.
#pragma once

#include <set>

#include "fuzz/search/target.h"
#include "fuzz/workload/operations.h"

namespace unplug::fuzz::postgres {

// Returns the name of each kind of operation, also of those that only the engine has.
const std::vector<std::string_view>& OperationNames();
bool HasOperation(OperationKind kind);
bool Performs(const Run& run, OperationKind kind);

// Draws knobs and operations. `chosen` has the kinds that the user has asked for, or none.
Workload DrawWorkload(uint64_t seed, const std::set<OperationKind>& chosen);
// Gives the run its stalls, its errors and its count of states; see Target::Refine.
void RefineRun(Run& run, faults::FaultSet allowed);

}  // namespace unplug::fuzz::postgres
