// Has PostgreSQL recover a crash state, and checks what it then holds.
#pragma once

#include "fuzz/core/target.h"
#include "fuzz/targets/postgres/installation.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/program/clerk.h"
#include "oracle/ledger.h"

namespace unplug::fuzz::postgres {

// What a crash state must hold.
struct Expectation {
  oracle::Ledger ledger;  // as Ledger::Before gives it
  bool lied = false;      // only the lying-disk contract holds
  bool thorough = false;  // the catalogs are checked too
};

struct Examination {
  std::optional<faults::Failure> failure;
  Verdict verdict = Verdict::kWhole;
  oracle::Contents contents;
};

// The process that recovers the cluster in its working folder, and prints its rows and its damage.
Job RecoveryJob(const Installation& installation, const ServerSettings& of_user, uint64_t tables,
                bool thorough);
// Throws std::runtime_error if the machine kept that from working.
Examination Examine(const Outcome& outcome, const Expectation& expectation,
                    const oracle::SentRows& sent);

// The arguments outlive it. Errors throw std::runtime_error.
class Examiner {
 public:
  Examiner(const Installation& installation, const ServerSettings& of_user,
           const std::string& scratch, const Monitor& monitor);

  // A failure is confirmed on a plain copy, unless it is `hasty`.
  Examination Judge(faults::Image state, uint64_t tables, const Expectation& expectation,
                    const oracle::SentRows& sent, bool hasty = false);
  // Throws unless a cluster that has had no crash and no run passes.
  void Vet(const faults::Image& fresh);

 private:
  const Installation& installation_;
  const ServerSettings& settings_;
  faults::ScratchFolder folder_;
  faults::Workplace workplace_;
  Clerk clerk_;
};

}  // namespace unplug::fuzz::postgres
