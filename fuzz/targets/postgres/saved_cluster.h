// What a case keeps of a finding in PostgreSQL. docs/cases.md has the format.
#pragma once

#include "faults/system/block_store.h"
#include "fuzz/case/case_file.h"
#include "fuzz/targets/postgres/printout.h"

namespace unplug::fuzz::postgres {

inline constexpr const char* kCommitsSetting =
    "commits";  // only if it is a crash state that failed

struct SavedCluster {
  // Reads it from a case, or throws BadCase. The files go to this user.
  static SavedCluster Load(const Case& saved, const std::optional<faults::User>& user,
                           const std::string& scratch, faults::BlockStore& store);
  void Save(const std::string& scratch, Case& saved) const;

  faults::Image fresh;  // the state takes room only where it differs from this
  faults::Image state;
  // Nothing if it was the run itself that failed. The state is then what a kill would have left.
  std::optional<Expectation> expectation;
  oracle::SentRows sent;
};

}  // namespace unplug::fuzz::postgres
