// The layout of the inventory: which blocks held a page at a checkpoint. Without it, a page that a
// disk has lost would look like one that was never written.
#pragma once

#include "engine/format/ids.h"

namespace unplug::format {

// The inventory is a series of these, each followed by its ranges and then by its overwrites. After
// them comes the Lsn at which recovery found the WAL's end, for each crash so far.
struct InventoryHeader {
  uint32_t relation;
  uint32_t fork;
  uint32_t range_count;
  uint32_t overwrite_count;
};

struct UsedRange {
  BlockNumber first;
  BlockNumber end;
};

// A page that has lately replaced another, and so must be at least as new as `lsn`.
struct Overwrite {
  Lsn lsn;
  BlockNumber block;
  uint32_t checkpoints_left;  // until it is forgotten
};

}  // namespace unplug::format
