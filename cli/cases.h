// Cases, as the commands read and write them.
#pragma once

#include "cli/commands.h"
#include "fuzz/search/replay.h"

namespace unplug::cli {

// A case, with its target made. That is not yet prepared.
struct LoadedCase {
  std::string path;
  fuzz::Case saved;
  std::unique_ptr<fuzz::Target> target;
  bool records = false;      // its run is to be performed, and not only its state checked
  std::string introduction;  // says what it will run on this machine; see TargetKind::adopt_case
  std::string own_flags;     // those of the invocation that override it, with a space before each
};

// Whether the text is the case of a property, which only its own test program can perform.
bool IsOfProperty(const std::string& text);

// Reads the case, and makes its target. `warnings` outlive the result. Throws BadInput, with the
// path.
LoadedCase LoadCase(const Invocation& invocation, const std::string& path, bool records,
                    std::set<std::string>& warnings);

// Throws BadInput for a flag of a target that none of these cases has taken.
void RefuseUnusedFlags(const Invocation& invocation, const std::string& taken);

// Replays the case of a simulated target, and tells the user if it has drifted.
fuzz::Replayed ReplayAndTell(const LoadedCase& loaded);

struct Shrinking {
  fuzz::ShrinkBudget budget;
  fuzz::Launcher sanitizing = {};  // for what only a sanitizer sees; this program may have none
  size_t jobs = 1;
};

// Shrinks the group's finding, and writes its case to `path`.
void ShrinkAndSave(const fuzz::Target& target, const Shrinking& shrinking, const std::string& path,
                   fuzz::Group& group);

// Gives the shrunk finding any advice that is wanted, and writes what its case keeps of that.
void AdviseAndSave(const fuzz::Target& target, const fuzz::Advice& advice, faults::FaultSet faults,
                   const std::string& path, fuzz::Group& group);

}  // namespace unplug::cli
