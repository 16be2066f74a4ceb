// Syncs that a program does not make, put into its recording.
#pragma once

#include "fuzz/targets/program/court.h"

namespace unplug::fuzz {

// At one place in the program, each time that it passes there, certain files are synced if they
// have changes to sync.
struct AddedSync {
  // For the owner of the `harmed` entry, at the place of the entry `before`.
  AddedSync(const Court& court, faults::Sequence harmed, faults::Sequence before);

  bool SharesPlaceWith(const AddedSync& other) const {
    return place == other.place && of_directories == other.of_directories;
  }

  std::string place;
  bool of_directories = false;
  std::optional<std::string> pattern;  // nothing for all
};

struct AmendedRecording {
  faults::Recording recording;
  std::vector<std::string> steps;  // words for each added sync
};

AmendedRecording WithSyncs(Court& court, const std::vector<AddedSync>& syncs);

}  // namespace unplug::fuzz
