// Which of the victims' work a power loss may take.
#pragma once

#include "faults/in_place/partial_tracker.h"
#include "faults/in_place/victims.h"
#include "faults/model/origin.h"

namespace unplug::faults {

// Who has made an operation that is still pending.
struct Authorship {
  Origin origin;
  std::vector<ProcessPtr> processes;  // of a store through a mapping, all that have mapped the file
};

// What the power switch knows.
struct Knowledge {
  const PartialTracker& tracker;
  const Writers& writers;
  const std::map<Sequence, Authorship>& authors;
  const ProcessTree& tree;
  const std::set<pid_t>& tasks;
};

// The pending operations, split in two for a power loss. The victims are taken for a machine of
// their own, so the order in which a file system commits different files binds them to no survivor.
struct Stake {
  DiskState victims;    // only their work is pending
  DiskState survivors;  // only the others' work is, and none of it on the nodes and names below
  std::set<Inode> nodes;
  std::set<DirectoryName> names;
  std::string spared_because;  // why nothing may be taken, or empty
};

Stake FindStake(const Knowledge& knowledge, const Victims& victims);

}  // namespace unplug::faults
