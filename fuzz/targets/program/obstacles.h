// Words for the reasons why a search that has found nothing is no pass, and for its warnings.
#pragma once

#include "fuzz/core/program_facts.h"
#include "fuzz/targets/program/court.h"

namespace unplug::fuzz {

// Each is one line. The closing sentence quotes it up to its first colon or semicolon.

inline constexpr const char* kJudgeCannotFail =
    "the judge cannot fail: it passed every crash state, and also older files, an empty directory, "
    "and emptied, garbled and stripped files; make it look at the data";
inline constexpr const char* kPromiseInDoubt =
    "a state fails, but another task changed files while the promise was on its way: so the files "
    "of that moment may not be the promised ones; use --check, which is told the promises "
    "themselves";
inline constexpr const char* kJudgeCutShort =
    "--time ran out while a judge was running long: it may hang, or its failure could not be "
    "looked into; raise --time, or lower --timeout";

// Those that the recording itself shows.
std::vector<std::string> ObstaclesOf(Court& court);
void WarnOfRecording(Court& court, const Monitor& monitor);

// The files outside the disk that become an obstacle if a judge reads them.
std::vector<std::string> UnsyncedFilesOutside(const Court& court);
std::string DescribeReadOutside(const std::set<std::string>& paths);

// Says how much more the floor needs than the `spent` that the user's limit allowed.
std::string DescribeShortfall(const FloorProgress& floor, const Budget& budget,
                              const Allowance& spent);

}  // namespace unplug::fuzz
