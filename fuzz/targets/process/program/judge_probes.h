// Shows that a judge can fail, by giving it states that are plainly broken.
#pragma once

#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz {

// Returns whether the judge rejects any probe, when it is told of all promises. The probes are made
// from the files of the start, the middle and the end: those files as they are; an empty directory;
// all files emptied, garbled, or stripped of their modes, attributes and times; and single files
// missing, emptied or garbled. `monitor` is asked between any two.
bool RejectsAnyProbe(ProgramJudge& judge, const Monitor& monitor);

}  // namespace unplug::fuzz
