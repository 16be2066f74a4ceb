// What a summary says of a recorded program, beside what it says of any target.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "faults/survey.h"

namespace unplug::fuzz {

// A system call that a finding turns on.
struct CallAtFault {
  faults::Sequence entry = 0;
  std::string call;
  std::string program;
  std::string operation;  // in words
  std::string file;
  std::optional<uint64_t> offset;
  std::optional<uint64_t> length;
  std::string fate;
  std::string rule;                // empty for a call that persists
  std::vector<std::string> stack;  // innermost first
};

struct Fix {
  std::vector<std::string> steps;
  bool verified = false;
  std::string detail;  // how it was verified, or why no sync helps
};

struct Confirmation {
  bool confirmed = false;
  std::string detail;
};

// Of one finding.
struct ProgramEvidence {
  std::vector<CallAtFault> calls;
  std::string promise;                  // that was broken
  std::optional<CallAtFault> injected;  // the call that was made to fail
  std::optional<Fix> fix;
  std::optional<Confirmation> confirmation;
  std::string judge_output;  // all that the judge printed for the failing state
};

// The runs in each of which one call fails.
struct Branches {
  uint64_t count = 0;
  uint64_t restored = 0;  // of those, from a snapshot
  uint64_t possible = 0;
};

// How far the search is from its floor, which a pass needs.
struct FloorProgress {
  bool reached() const { return crashes_left == 0 && runs_left == 0; }

  uint64_t crashes_judged = 0;
  uint64_t crashes_left = 0;  // several may leave one state
  uint64_t runs_left = 0;     // with held syncs, or with an injected error
  double seconds_left = 0;    // an estimate
};

// Of the whole run.
struct ProgramFacts {
  bool exhaustive() const {
    return coverage && coverage->exhaustive() &&
           (!branches || branches->count == branches->possible);
  }
  std::string invocation;           // as a shell takes it
  std::string recorded;             // in words
  std::vector<std::string> faults;  // that were asked for
  std::string profile;
  std::optional<FloorProgress> floor;
  uint64_t held_syncs = 0;
  std::optional<faults::Coverage> coverage;
  std::vector<std::string> unsynced_at_exit;
  std::optional<Branches> branches;
  std::string layout;
};

}  // namespace unplug::fuzz
