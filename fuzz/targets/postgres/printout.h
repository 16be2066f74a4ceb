// Judges what PostgreSQL has printed as it recovered a crash state and ran the checks.
#pragma once

#include "fuzz/search/judge.h"
#include "fuzz/targets/process/job.h"
#include "oracle/ledger.h"

namespace unplug::fuzz::postgres {

// What a crash state must hold.
struct Expectation {
  oracle::Ledger ledger;  // of the commits that count
  bool lied = false;      // only the lying-disk contract holds
  bool thorough = false;  // the catalogs are checked too
};

struct ClusterResult {
  std::optional<faults::Failure> failure;
  Verdict verdict = Verdict::kWhole;
  oracle::Contents contents;
  std::string log;  // of the recovery
};

// Throws std::runtime_error if the machine kept the job from working.
ClusterResult CheckPrintout(const JobResult& result, const Expectation& expectation,
                            const oracle::SentRows& sent);

}  // namespace unplug::fuzz::postgres
