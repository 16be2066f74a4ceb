// Turns a failure into a finding: its story, its file systems, its case, and any advice.
#pragma once

#include "fuzz/search/crash_chain.h"
#include "fuzz/search/crash_checker.h"
#include "fuzz/search/run_options.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {

// What has failed, and all that led there.
struct FailureContext {
  const TargetInfo& target;
  const Run& run;
  size_t life = 0;
  CrashChain chain;        // of every disk; it ends with the defect's crash, if there is a defect
  RecordingPtr recording;  // of that crash, or else of the life that has failed
  // These two are null for a failure during a life.
  CrashChecker* checker = nullptr;
  const Defect* defect = nullptr;
};

// Returns the finding. That takes further checks, for "possible on", unless `is_hurried`; an
// interrupt or the end of the time only shortens the list.
Finding BuildFinding(const FailureContext& context, bool is_hurried);

// Gives the finding its fix and its confirmation. For a failure during a life, this first looks for
// a crash of that life which fails too.
void Advise(const FailureContext& context, const RunOptions& options, const Monitor& monitor,
            Finding& finding);

}  // namespace unplug::fuzz
