// Has PostgreSQL recover a crash state, and checks what it then holds.
#pragma once

#include "fuzz/search/target.h"
#include "fuzz/targets/postgres/installation.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/process/judge_pool.h"
#include "oracle/ledger.h"

namespace unplug::fuzz::postgres {

// What a crash state must hold.
struct Expectation {
  oracle::Ledger ledger;  // as Ledger::Before gives it
  bool lied = false;      // only the lying-disk contract holds
  bool thorough = false;  // the catalogs are checked too
};

struct ClusterResult {
  std::optional<faults::Failure> failure;
  Verdict verdict = Verdict::kWhole;
  oracle::Contents contents;
};

// Returns the process that recovers the cluster in its working directory, and prints its rows and
// its damage.
Job RecoveryJob(const Installation& installation, const ServerSettings& of_user, uint64_t tables,
                bool thorough);
// Judges what that process has printed. Throws std::runtime_error if the machine kept that from
// working.
ClusterResult CheckPrintout(const JobResult& result, const Expectation& expectation,
                            const oracle::SentRows& sent);

// The arguments outlive it. Errors throw std::runtime_error.
class ClusterChecker {
 public:
  ClusterChecker(const Installation& installation, const ServerSettings& of_user,
                 const std::string& scratch, const Monitor& monitor);

  // Has PostgreSQL recover the state, and checks it. The quick way to lay out a state could disturb
  // PostgreSQL, so a finding needs a plain copy too.
  ClusterResult Check(faults::Image state, uint64_t tables, const Expectation& expectation,
                      const oracle::SentRows& sent, bool on_plain_copy = false);
  // Throws unless a cluster that has had no crash and no run passes.
  void SelfTest(const faults::Image& fresh);

 private:
  const Installation& installation_;
  const ServerSettings& settings_;
  faults::ScratchDirectory dir_;
  faults::ExecContext exec_context_;
  JudgePool pool_;
};

}  // namespace unplug::fuzz::postgres
