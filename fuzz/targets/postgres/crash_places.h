// Tells the moments of a life of PostgreSQL apart, so that the rare ones can be aimed at.
#pragma once

#include "fuzz/targets/process/rare_places.h"

namespace unplug::fuzz::postgres {

// Returns the points of a recording by their places: after a kind of call on a kind of file, or
// after a checkpoint while such a call is stalled. Those of stalls come first.
CrashPlaces PlacesOf(const faults::ProcessRecording& recording);

}  // namespace unplug::fuzz::postgres
