// A summary as one command shows it, and the verdict that follows from that.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "fuzz/search/summary.h"

namespace unplug::fuzz {

// Where a finding's case is, and how to replay it. Each may be empty.
struct CaseLinks {
  std::string path;
  std::map<std::string, std::string> beside;  // the files of kSettingsBeside that it has
  std::string replay;                         // a command, as a shell takes it
};

// For the merged shards of a campaign.
struct ShardCount {
  uint64_t count = 1;
  std::vector<uint64_t> missing;
  std::vector<uint64_t> unfinished;
};

// The summary, and all that depends on who shows it.
struct Report : Summary {
  bool IsAccepted(const Group& group) const { return accepted.contains(group.id); }
  CaseLinks LinksOf(const Group& group) const {
    return links.contains(group.id) ? links.at(group.id) : CaseLinks();
  }

  bool interrupted = false;      // or still under way
  bool of_saved_states = false;  // nothing was searched; each run is the check of one state
  std::optional<ShardCount> shards = {};
  std::string invocation = {};  // the command that searches in this way, as a shell takes it
  std::string build = {};       // of somebody else's software under test
  std::set<std::string> accepted = {};
  std::map<std::string, CaseLinks> links = {};  // by id
};

enum class Outcome : uint8_t { kPassed, kFailed, kNoVerdict };
Outcome OutcomeOf(const Report& report);

// Whether a ranked search has been through every state of each of its recordings.
bool IsExhaustive(const Report& report);

// Returns the closing sentence of every report. It claims only what was judged.
std::string Headline(const Report& report);

}  // namespace unplug::fuzz
