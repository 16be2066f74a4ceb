// Words for the reasons why a search that has found nothing is no pass, and for its warnings.
#pragma once
#include "fuzz/targets/process/program/recorded_program.h"

namespace unplug::fuzz {

// Each is one line. The closing sentence quotes it up to its first colon or semicolon.

inline constexpr const char* kPromiseInDoubt =
    "a state fails, but another task changed files while the promise was on its way: so the files "
    "of that moment may not be the promised ones; use --check, which is told the promises "
    "themselves";

// Returns those that the recording with no error itself shows.
std::vector<std::string> DoubtsOf(const RecordedProgram& program);
void WarnOfRecording(const RecordedProgram& program, const Monitor& monitor);

// Returns the files outside the disk that cast doubt on a pass if a judge reads them.
std::vector<std::string> UnsyncedFilesOutside(const RecordedProgram& program);
std::string DescribeReadOutside(const std::set<std::string>& paths);

}  // namespace unplug::fuzz
