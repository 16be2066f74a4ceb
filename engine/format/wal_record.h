// The layout of the WAL: one stream of records, cut into segment files with no regard to record
// or page boundaries.
#pragma once

#include <cstddef>

#include "engine/format/ids.h"

namespace unplug::format {

// What each type holds. Any block of the visibility fork holds a VisibilityChange.
enum class RecordType : uint8_t {
  kInsert = 1,  // heap block: (InsertedTuple, tuple)...; clears the page's all-visible flag
  kDelete,      // heap block: DeletedTuple; clears the flag too
  kPrune,       // heap block: the uint16_t slots that become dead
  kFreeSlots,   // heap block: the dead slots that become unused; unused slots at the end go
  kAllVisible,  // heap block: nothing; sets the flag
  kHintImage,   // heap block: always an image; also each record of the physical log
  kCreate,      // body: RelationId
  kTruncate,    // body: Truncation
  kCommit,
  kFirstPage,  // an image: of a new index's root, or of an init fork
  // In the next six, each block is an index page's, and holds an IndexEdit or an image.
  kIndexInsert,
  kIndexRemove,
  kIndexSplit,     // images: the left half, the right half, and the root if it was the root
  kIndexLink,      // the parent gets its link, and the left half's split is finished
  kIndexHalfDead,  // the parent loses its link, and the leaf is marked
  kIndexUnlink,    // the left sibling loses its link, and the leaf is deleted
  // Ends the first write after a flush. body: the Lsn up to which that flush made the WAL durable
  kFlushMark,
};
inline constexpr RecordType kLastRecordType = RecordType::kFlushMark;
constexpr bool IsIndexChange(RecordType type) {
  return type >= RecordType::kIndexInsert && type <= RecordType::kIndexUnlink;
}

// A record is this header, its blocks, its body, and zeros up to a multiple of kRecordAlignment.
struct RecordHeader {
  uint32_t crc;  // CRC32C of the record's Lsn, then of the record after this field
  uint32_t previous_crc;
  uint32_t length;  // with the header, without the padding
  RecordType type;
  uint8_t block_count;
  uint16_t reserved;
  TxnId txn;  // for kPrune and kAllVisible, the newest whose commit the change relies on
};

inline constexpr size_t kRecordAlignment = 8;
inline constexpr size_t kMaxRecordBlocks = 3;
inline constexpr size_t kMaxRecordBytes = size_t{20} * 1024;
inline constexpr size_t kFlushMarkBytes = sizeof(RecordHeader) + sizeof(Lsn);

constexpr size_t PaddedRecordBytes(size_t length) {
  return (length + kRecordAlignment - 1) / kRecordAlignment * kRecordAlignment;
}

enum class BlockContent : uint8_t {
  kChange,       // apply the data to the page
  kFirstChange,  // apply the data to an empty page
  kImage,        // the data is the page after the change, without its free space
};

struct BlockHeader {
  RelationId relation;
  BlockNumber block;
  Fork fork;
  BlockContent content;
  uint16_t data_bytes;
};

struct InsertedTuple {
  uint16_t slot;
  uint16_t length;
};

struct DeletedTuple {
  uint32_t command;
  uint32_t slot;
};

struct VisibilityChange {
  uint32_t first_bit;
  uint32_t bit_count;
  uint32_t value;
};

// The main fork keeps this many blocks, and the visibility fork the pages that cover them.
struct Truncation {
  RelationId relation;
  BlockNumber blocks;
};

}  // namespace unplug::format
