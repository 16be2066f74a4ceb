// The JSON that scripts read. Its keys are a public interface.
#pragma once

#include <string>
#include <vector>

#include "fuzz/report/conclusion.h"

namespace unplug::fuzz {

// Returns the object of --json and summary.json.
std::string SummaryJson(const Report& report);

// The search for what goes wrong without one safeguard: a planted bug's, or a sync.
struct Hunt {
  std::string name;
  std::string description;
  std::optional<double> seconds;  // if there was a search
  uint64_t crash_states = 0;
  std::optional<Finding> found;
  std::string case_path;
};
std::string HuntsJson(const std::string& command, const std::string& key,
                      std::optional<uint64_t> seed, const std::vector<Hunt>& hunts);

// One thing that `unplug doctor` looked at.
struct Diagnosis {
  std::string name;
  bool ok = false;
  bool required = false;
  std::string detail;  // what was found, or how to fix it
};
std::string DoctorJson(const std::vector<Diagnosis>& diagnoses);

}  // namespace unplug::fuzz
