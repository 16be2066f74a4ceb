// Puts a failure of PostgreSQL into words, and into a case.
#pragma once

#include "fuzz/core/crash_chain.h"
#include "fuzz/targets/postgres/life_recorder.h"
#include "fuzz/targets/postgres/saved_state.h"

namespace unplug::fuzz::postgres {

// How a run has come to its latest course.
struct Trouble {
  const Ground& ground;
  const Run& run;
  size_t life = 0;
  std::optional<faults::Injection> injection;  // of a branch
  CrashChain chain;                            // ends with the crash that fails, if one does
  std::string earlier_script;
  Finding possible_on;  // only its file systems, and its story of them
};

// For a script, where a crash ends a life.
std::string CrashRemark(const faults::CrashPlan& plan);

// The finding's run has only what led to the failure.
Finding WriteUp(const Trouble& trouble, const Course& course, const faults::Failure& failure,
                const SavedState& state);

}  // namespace unplug::fuzz::postgres
