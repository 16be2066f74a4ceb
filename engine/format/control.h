// The layout of the control file and of the commit log. Both are written in single sectors, which
// a power loss cannot tear.
#pragma once

#include <array>
#include <cstddef>

#include "engine/format/page.h"

namespace unplug::format {

// Version 1 is version 2 without indexes, init forks, partitions, standbys and the physical log.
// Version 2 is version 3 without the inventory and flush marks. Start-up takes an inventory of
// either, and the checkpoint that records it changes the number.
inline constexpr uint32_t kFormatVersion = 3;
constexpr bool IsKnownVersion(uint32_t version) {
  return version >= 1 && version <= kFormatVersion;
}
inline constexpr std::array<char, 8> kControlMagic = {'u', 'n', 'p', 'l', 'u', 'g', 'd', 'b'};
inline constexpr size_t kSectorBytes = 512;

// A commit log page is a sector: a CRC32C of its uint32_t page number and of the rest, then one
// bit for each transaction, set if it committed.
inline constexpr uint32_t kMaxCommitLogBits = (kSectorBytes - sizeof(uint32_t)) * 8;

// Sizes that are fixed when a data directory is made. The fuzzer draws them small.
struct Geometry {
  uint32_t segment_blocks = 131072;
  uint32_t wal_segment_bytes = 16 * 1024 * 1024;
  uint32_t free_space_leaves = kMaxFreeSpaceLeaves;  // in a page; a power of two
  uint16_t visibility_bits = kMaxVisibilityBits;     // in a page
  // Unused bits before each of those, so that a page of few bits can be torn like a full one.
  uint16_t visibility_gap = 0;
  uint32_t commit_log_bits = kMaxCommitLogBits;  // in a page
};

// Returns the bits that a visibility page takes after its header, with the gaps.
constexpr uint32_t VisibilitySpan(const Geometry& geometry) {
  return geometry.visibility_bits * (geometry.visibility_gap + 1U);
}

constexpr bool IsValid(const Geometry& geometry) {
  const uint32_t leaves = geometry.free_space_leaves;
  return geometry.segment_blocks > 0 && geometry.wal_segment_bytes >= kPageBytes &&
         geometry.wal_segment_bytes % kSectorBytes == 0 && leaves >= 2 &&
         leaves <= kMaxFreeSpaceLeaves && (leaves & (leaves - 1)) == 0 &&
         geometry.visibility_bits > 0 && VisibilitySpan(geometry) <= kMaxVisibilityBits &&
         geometry.commit_log_bits > 0 && geometry.commit_log_bits <= kMaxCommitLogBits;
}

// The magic and the version keep their place in every format version.
struct Control {
  std::array<char, 8> magic = kControlMagic;
  uint32_t version = kFormatVersion;
  uint32_t crc = 0;  // CRC32C of the fields below
  Lsn redo{};        // where recovery starts
  Lsn wal_floor{};   // the WAL was durable up to here, so an earlier end means damage
  TxnId next_txn = kFirstTxn;
  uint32_t redo_previous_crc = 0;  // of the record that ends at `redo`
  uint32_t commit_log_pages = 0;   // the durable ones; any others are ignored
  uint32_t shut_down = 0;          // 1 if nothing was ever written to the WAL past `redo`
  uint32_t catalog_salt = 0;
  Geometry geometry;
  uint8_t standby = 0;       // 1 if its WAL comes from a primary
  uint8_t physical_log = 0;  // 1 if the pages written since `redo` have their images there
  uint16_t reserved = 0;
  // From version 3 on. They mean nothing while `inventory_file` is 0, as it is until the first
  // checkpoint of a directory that is new, seeded or of an earlier version.
  uint32_t inventory_file = 0;  // which of the two, 1 or 2
  uint32_t inventory_crc = 0;
  uint64_t inventory_bytes = 0;
  uint64_t commit_count = 0;  // of the commit records before `redo`, since the database was made
  uint64_t crash_count = 0;   // the inventory ends with an Lsn for each
};

constexpr size_t ControlBytes(uint32_t version) {
  return version < 3 ? offsetof(Control, inventory_file) : sizeof(Control);
}

inline constexpr size_t kControlCrcStart = offsetof(Control, redo);
static_assert(sizeof(Control) <= kSectorBytes);

}  // namespace unplug::format
