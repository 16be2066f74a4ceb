// Which blocks hold a page, so that a lost page can be told from one that was never written.
#pragma once

#include <map>

#include "engine/format/control.h"
#include "engine/format/inventory.h"
#include "engine/storage/data_directory.h"

namespace unplug::engine {

// What has been written to one fork.
class ForkInventory {
 public:
  // Notes that the block now holds a page with this LSN.
  void Add(BlockNumber block, Lsn lsn);
  // Forgets the blocks from `end` on.
  void CutAt(BlockNumber end);
  // Does the same before redo, for a truncation in the WAL that may or may not have reached the
  // disk. Whatever those blocks hold is accepted.
  void DoubtFrom(BlockNumber end);

  // Returns the number just past the last block that holds a page.
  BlockNumber end() const { return ranges_.empty() ? BlockNumber{0} : ranges_.rbegin()->second; }
  // Says what is wrong with a sound page that was read from the block, or returns null.
  const char* Contradiction(BlockNumber block, Bytes page) const;

  // Appends its entry for a checkpoint, if it has any page.
  // No page is required to be newer than `redo`: recovery takes a page back to each image that it
  // replays, and may crash once it has written that.
  void Store(uint32_t relation, Fork fork, Lsn redo, ByteBuffer& out);
  // Takes the ranges and overwrites that follow `header` from the front of `rest`. Returns false if
  // there are too few bytes.
  bool Load(const InventoryHeader& header, Bytes& rest);

 private:
  bool Has(BlockNumber block) const;

  std::map<BlockNumber, BlockNumber> ranges_;  // from each first block to its range's end
  std::map<BlockNumber, Overwrite> overwrites_;
  BlockNumber doubted_from_{UINT32_MAX};
};

// By a relation's number and fork.
using Inventory = std::map<std::pair<uint32_t, Fork>, ForkInventory>;

// Reads the inventory that the control file names, and where the WAL has ended at each crash. If it
// names none, takes the files as they are.
Inventory LoadInventory(DataDirectory& directory, const Control& control,
                        std::vector<Lsn>& crash_ends);

// Writes and syncs the file that `control` does not name, and then has `control` name it.
void WriteInventory(DataDirectory& directory, ByteBuffer entries,
                    const std::vector<Lsn>& crash_ends, Control& control);

}  // namespace unplug::engine
