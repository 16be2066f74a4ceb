// Judges the crash states of a store's life, and keeps one in a case. docs/cases.md has the format.
#pragma once

#include "fuzz/search/target.h"
#include "fuzz/targets/driver/life_recorder.h"
#include "fuzz/targets/process/rare_places.h"

namespace unplug::fuzz::driver {

// The setting with the writes that a state is held to. A case has it only if it is a crash state
// that has failed.
inline constexpr const char* kWritesSetting = "writes";

inline constexpr const char* kCrashInCreation = "crash-while-the-store-is-created";
inline constexpr const char* kCrashInAction = "crash-in-an-action";
inline constexpr const char* kCrashInClose = "crash-in-a-close";

// Returns the points of a life by their places: after a kind of call on a kind of file, or after an
// answer, in one phase.
CrashPlaces PlacesOf(const RecordedLife& life);

// A state that passes has the next life's Outset for its memory. The references outlive the judge.
std::shared_ptr<Judge> JudgeOfLife(Workspace& workspace, std::shared_ptr<const RecordedLife> life,
                                   Tally& tally);

// Reads the state of a case, and tries the driver on the files of its set-up. Throws BadCase.
SavedState RestoreState(Workspace& workspace, const Case& saved);

}  // namespace unplug::fuzz::driver
