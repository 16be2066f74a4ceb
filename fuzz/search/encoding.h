// What unplug writes for itself to read: between a worker and its parent, and from one start of a
// campaign to the next.
#pragma once

#include "fuzz/search/summary.h"

namespace unplug::fuzz {

std::string EncodeResult(const RunResult& result);
RunResult DecodeResult(const std::string& bytes);

// Returns the event as one line of text.
std::string EncodeEvent(const TraceEvent& line);
TraceEvent DecodeEvent(const std::string& bytes);

inline constexpr int kCampaignFormatVersion = 2;

// All that it takes to resume a campaign, or to merge it with its other shards.
struct CampaignState {
  std::map<std::string, std::string> flags;  // the command line's business
  bool finished = false;                     // it was not interrupted
  bool complete = false;  // nor did a finding end it before its runs or its time were up
  Summary summary;
};

std::string EncodeState(const CampaignState& state);
// Reads a stored campaign of any version so far. Throws std::invalid_argument if it is damaged, or
// of a newer format.
CampaignState DecodeState(const std::string& bytes);

}  // namespace unplug::fuzz
