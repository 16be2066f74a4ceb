// The scratch directory of one run, with the disk under test in it.
#pragma once

#include "faults/system/block_store.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::fuzz {

// Outlives all images and processes of the run.
struct Scratch {
  // Makes the directories. With the disk of an earlier run, this one gets the same path if it can.
  // They lie `within` another scratch directory, unless that is empty.
  explicit Scratch(const Scenario& scenario, const std::string& earlier_disk = "",
                   const std::string& within = "");

  faults::ScratchDirectory scratch;
  faults::ExecContext exec_context;
  faults::BlockStore store;
};

}  // namespace unplug::fuzz
