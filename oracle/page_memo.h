// Pages that have been taken apart before. Most pages of a crash state are those of its neighbours.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "oracle/contents.h"
#include "oracle/data_files.h"
#include "oracle/page_model.h"

namespace unplug::oracle {

// All that can be said of a page from its place and its bytes alone.
struct DiskPage {
  // Returns the page, or throws its problem if it has one.
  const PageModel& Sound() const;

  PageId id;
  DataFiles::PageBlocks blocks;  // the latest that were seen to hold these bytes
  PageBuffer bytes;
  PageModel model;  // refers to them
  std::optional<Violation> problem;
  // Filled in by whoever has found that each row fits these columns.
  std::vector<ColumnType> columns;
  std::vector<RowHash> row_hashes;  // by slot
};
using DiskPagePtr = std::shared_ptr<DiskPage>;

// A page is found again only if its place and every byte are the same, so no verdict depends on
// what the memo holds.
class PageMemo {
 public:
  DiskPagePtr Read(const DataFiles& files, const PageId& id);

 private:
  std::unordered_map<uint64_t, DiskPagePtr> pages_;  // by a hash of the place and the header
};

}  // namespace unplug::oracle
