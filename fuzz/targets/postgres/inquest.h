// Performs one run on PostgreSQL: records each life, and judges its crash states.
#pragma once

#include "fuzz/targets/postgres/postgres_target.h"

namespace unplug::fuzz::postgres {

// Adds to the result as it goes, and stops at the first finding. Throws std::runtime_error if there
// can be no verdict.
void HoldInquest(const Ground& ground, const Run& run, faults::FiberPool& fibers,
                 const Monitor& monitor, RunResult& result);

}  // namespace unplug::fuzz::postgres
