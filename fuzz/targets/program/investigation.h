// All of `unplug run`: records a scenario, searches its crash states, and explains what fails.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/core/summary.h"
#include "fuzz/targets/program/workshop.h"

namespace unplug::fuzz {

struct Investigation {
  // Fills a summary that EmptyProgramSummary has made, also if it is interrupted. Throws
  // std::runtime_error if it cannot even search.
  void Run(Workshop& workshop, Summary& summary) const;

  Scenario scenario;
  Budget budget;
  bool suggest = false;
  std::string confirm_on;  // a file system, or empty
  Branching branching = Branching::kAuto;
  Monitor monitor;
  std::function<void(const Summary&)> progress = [](const Summary&) {};
  // Gets each finding, with the start of a case for it and the states that go into that.
  std::function<void(Group&, Case, const std::vector<faults::Image>&)> save = [](auto&&...) {};
};

// With every fault at zero.
Summary EmptyProgramSummary(std::string command, uint64_t seed);

}  // namespace unplug::fuzz
