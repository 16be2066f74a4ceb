// The scratch folder of one run, with the disk under test in it.
#pragma once

#include "faults/block_store.h"
#include "faults/process/scratch_folder.h"
#include "fuzz/targets/program/scenario.h"

namespace unplug::fuzz {

// Outlives all images and processes of the run.
struct Workshop {
  // With the disk of an earlier run, this one gets the same path if it can.
  explicit Workshop(const Scenario& scenario, const std::string& earlier_disk = "");

  faults::ScratchFolder scratch;
  faults::Workplace workplace;
  faults::BlockStore store;
};

}  // namespace unplug::fuzz
