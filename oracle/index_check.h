// Checks a recovered B-tree: that it is well formed, and agrees with its table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oracle/page_model.h"

namespace unplug::oracle {

// What an index must know of one line pointer that is in use.
struct IndexedRow {
  std::optional<std::string> key;  // nothing once it is pruned
  bool live = false;
  bool must_be_unique = false;
};
using IndexedRows = std::map<std::pair<BlockNumber, uint16_t>, IndexedRow>;

// Throws a Violation unless the index is sound. `pages` are all of the index's blocks.
void CheckIndex(const std::string& name, const std::vector<const PageModel*>& pages,
                const IndexedRows& rows);

}  // namespace unplug::oracle
