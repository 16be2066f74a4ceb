// Puts a defect, and a recording, into words.
#pragma once

#include "fuzz/core/summary.h"
#include "fuzz/targets/program/defect.h"

namespace unplug::fuzz {

// With the calls at fault, the broken promise and the timeline. Runs no judge.
Group Explain(Court& court, const Defect& defect, uint64_t seed);
// A crash under this profile that is like the defect's, and fails with its kind; or nothing.
std::optional<faults::CrashPlan> LikeCrashOn(const faults::Profile& profile, Court& court,
                                             const Defect& defect, int draws);
// Gives the finding its "possible on".
void NameFilesystems(Court& court, const Defect& defect, Finding& finding);

// Such as `unlink f`, with the name that the file had then.
std::string DescribeEntry(const faults::Recording& recording, faults::Sequence entry);
// The innermost frame with a source line that is not the system's, or nothing.
std::string SourceOf(const faults::Recording& recording, faults::Sequence entry);

// Such as `2 changes, 0 syncs and 1 promise`.
std::string DescribeRecording(const faults::Recording& recording);
// A few words for each file and folder that had changes still unsynced at the command's exit.
std::vector<std::string> UnsyncedAtExit(Court& court);

}  // namespace unplug::fuzz
