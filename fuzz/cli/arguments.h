// Turns the words of the command line into values. All throw BadInput.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "fuzz/core/campaign.h"
#include "fuzz/core/case_file.h"
#include "fuzz/targets/engine/engine_target.h"
#include "fuzz/targets/program/scenario.h"

namespace unplug::cli {

inline constexpr const char* kDefaultOut = "unplug-out";

// Takes "none" too.
engine::Bug ParseBug(const std::string& name);

// Takes an empty word too.
fuzz::Branching ParseBranching(const std::string& word);

// The cores that this process may use, by its affinity and its control group's quota.
size_t UsableCores();

// The flags of every command that searches. Empty for the default.
struct SearchFlags {
  fuzz::CampaignOptions Options(const std::string& default_time) const;

  std::string time;
  std::string runs;
  std::string seed;
  std::string jobs;
  std::string out = kDefaultOut;
  bool json = false;
};

// The flags that decide which run a seed stands for.
struct RunFlags {
  fuzz::FaultLimits Limits() const;
  fuzz::Settings Settings() const;
  // With a space before each.
  std::string AsWords() const;

  std::string faults;
  std::string profile;
  std::string operations;
  std::string bug;
  std::string copy_file;
  std::string columns;
  std::string copy_options;
};

}  // namespace unplug::cli
