// The layout of B-tree pages, and of the WAL's changes to them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/format/ids.h"
#include "engine/format/page.h"

namespace unplug::format {

// The root never moves. No link leads to it, so its number also stands for "no page".
inline constexpr BlockNumber kRootBlock{0};

enum class IndexState : uint8_t {
  kLive,
  kHalfDead,  // its parent has forgotten it, and its left sibling has not
  kDeleted,
};

// Follows the PageHeader. Then come line pointers: the first to the high key, which bounds the
// page's keys from above and is empty if it has no right sibling, and the others to its entries in
// order.
struct IndexHeader {
  TxnId deleted_before{};  // the next transaction id when the page was deleted
  BlockNumber right = kRootBlock;
  uint16_t level = 0;  // 0 for a leaf
  IndexState state = IndexState::kLive;
  uint8_t split_unfinished = 0;  // 1 while no parent links to the right sibling
};
inline constexpr size_t kIndexPointersStart = sizeof(PageHeader) + sizeof(IndexHeader);

// Keys are ordered by their bytes. For each column a key has a 1 for NULL, or a 0 and the value: an
// integer as 8 big-endian bytes with its sign flipped, and text with a NUL after it. It ends with
// the row's block and slot, big-endian too, so that no two keys are equal. Above the leaves, an
// entry is the least key that a child may hold, and then the child's BlockNumber.
inline constexpr size_t kRowIdBytes = sizeof(BlockNumber) + sizeof(uint16_t);
inline constexpr size_t kMaxKeyBytes = 2000;  // without the row's place
inline constexpr size_t kMaxKeyColumns = 32;

// Starts the data of an index block in the WAL. Positions count entries, from 0.
struct IndexEdit {
  enum class Kind : uint16_t {  // NOLINT(performance-enum-size): it leaves no padding
    kInsert,                    // the entry that follows goes to `position`
    kRemove,                    // the uint16_t positions that follow go, in rising order
    kSetHeader,                 // an IndexHeader follows
    kMerge,  // the entry at `position` takes the next one's child, and that one goes
  };
  Kind kind;
  uint16_t position;
};

}  // namespace unplug::format
