// The layout of pages in each fork.
#pragma once

#include <array>
#include <cstddef>

#include "engine/format/ids.h"

namespace unplug::format {

inline constexpr size_t kPageBytes = 8192;
using PageBuffer = std::array<uint8_t, kPageBytes>;

// Starts each page outside the free space map. An all-zero page is valid and new.
struct PageHeader {
  uint32_t checksum;  // CRC32C of a ChecksumSeed, then of the page after this field
  uint32_t flags;
  Lsn lsn;
  uint16_t lower;  // bytes in [lower, upper) are free, and left out of page images
  uint16_t upper;
  uint32_t life;  // how many crashes the directory had recovered from when the page was written
};

inline constexpr uint32_t kPageAllVisible = 1;
inline constexpr uint32_t kPageOfIndex = 2;  // see index_page.h
inline constexpr uint32_t kCrcStart = 0xffffffff;

struct ChecksumSeed {
  uint32_t salt;
  uint32_t fork;
  BlockNumber block;
};

// Heap pages: line pointers grow up from the header, and tuples down from the end.
struct LinePointer {
  uint16_t offset;  // kUnusedOffset or kDeadOffset when the length is zero
  uint16_t length;
};

inline constexpr uint16_t kUnusedOffset = 0;
inline constexpr uint16_t kDeadOffset = 1;

// Visibility pages: after the header, one bit for each heap block, lowest bit first.
inline constexpr uint32_t kMaxVisibilityBits = (kPageBytes - sizeof(PageHeader)) * 8;

// Free space pages have no header and no checksum: a uint32_t next slot, then a binary max-tree of
// one-byte nodes with the root at node 1 and the leaves from node `leaves` on. Nodes are spread
// over the whole page, so that a small tree can be torn like a full one. The pages form a tree of
// three levels, stored depth first.
inline constexpr uint32_t kFreeSpaceStep = 32;
inline constexpr uint32_t kFreeSpaceLevels = 3;
inline constexpr uint32_t kMaxFreeSpaceLeaves = 2048;

constexpr size_t FreeSpaceNodeOffset(uint32_t leaves, uint32_t node) {
  return sizeof(uint32_t) + node * ((kPageBytes - sizeof(uint32_t)) / (2 * size_t{leaves}));
}

}  // namespace unplug::format
