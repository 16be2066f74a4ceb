// Judges the crash states of a recording, and groups those that fail by their causes.
#pragma once

#include "faults/survey.h"
#include "fuzz/targets/program/defect.h"

namespace unplug::fuzz {

// Complete as far as it goes, also after an exception.
struct SearchResult {
  std::vector<Defect> defects;  // accepted ones too
  Tally tally;
  uint64_t digest = 0;
  std::optional<faults::Coverage> coverage;
};

struct SearchOptions {
  Budget budget;
  // Stops at the first defect that is not accepted, and does not check it again.
  bool hasty = false;
  std::function<void(const SearchResult&)> progress = [](const SearchResult&) {};
};

// Unless it is to keep going, it ends with one defect that is not accepted: the first, or a graver
// one that follows closely. Throws Inconsistency if a defect does not fail a second time.
void Search(Court& court, const SearchOptions& options, const Monitor& monitor,
            SearchResult& result);

}  // namespace unplug::fuzz
