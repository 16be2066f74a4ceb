// Syncs that a program does not make, put into its recording.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/search/recording.h"

namespace unplug::fuzz {

// At one place in the program, each time that it passes there, certain files are synced if they
// have changes to sync.
struct AddedSync {
  // Syncs the owner of the `harmed` entry, at the place of the entry `before`.
  AddedSync(const Recording& recording, faults::Sequence harmed, faults::Sequence before);

  bool SharesPlaceWith(const AddedSync& other) const {
    return place == other.place && of_directories == other.of_directories;
  }

  std::string place;
  bool of_directories = false;
  std::optional<std::string> pattern;  // nothing for all
};

struct AmendedRecording {
  RecordingPtr recording;          // whose judge is the original's
  std::vector<std::string> steps;  // words for each added sync
};

// Returns the recording of a program that also makes these syncs.
AmendedRecording WithSyncs(const RecordingPtr& original, const std::vector<AddedSync>& syncs);

}  // namespace unplug::fuzz
