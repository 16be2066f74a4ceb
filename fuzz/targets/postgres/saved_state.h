// What a case keeps of a finding in PostgreSQL. docs/cases.md has the format.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/targets/postgres/examiner.h"

namespace unplug::fuzz::postgres {

inline constexpr const char* kTargetName = "postgres";
// The names of a case's settings.
inline constexpr const char* kBinSetting = "pg-bin";
inline constexpr const char* kServerSetting = "pg-set";  // one on each line
inline constexpr const char* kInitSetting = "pg-init";   // the script itself

inline constexpr const char* kVersionSetting = "pg-version";
inline constexpr const char* kScriptSetting = "sql";
inline constexpr const char* kCommitsSetting =
    "commits";  // only if it is a crash state that failed

struct SavedState {
  // Throws BadCase. The files go to this user.
  static SavedState Load(const Case& saved, const std::optional<faults::User>& user,
                         const std::string& scratch, faults::BlockStore& store);
  void Save(const std::string& scratch, Case& saved) const;

  faults::Image fresh;  // the state takes room only where it differs from this
  faults::Image state;
  // Nothing if it was the run itself that failed. The state is then what a kill would have left.
  std::optional<Expectation> expectation;
  oracle::SentRows sent;
};

}  // namespace unplug::fuzz::postgres
