#include "engine/wal/wal_record.h"

#include <algorithm>

#include "engine/env/error.h"
#include "engine/storage/checksum.h"

namespace unplug::engine {
namespace {

void EncodeBlock(const RecordBlock& block, ByteBuffer& out) {
  Bytes head = block.data;
  Bytes tail;
  if (block.content == BlockContent::kImage) {
    const auto page = Load<PageHeader>(block.data);
    head = block.data.first(page.lower);
    tail = block.data.subspan(page.upper);
  }
  Append(out,
         BytesOf(BlockHeader{block.page.relation, block.page.block, block.page.fork, block.content,
                             static_cast<uint16_t>(head.size() + tail.size())}));
  Append(out, head);
  Append(out, tail);
}

}  // namespace

uint32_t RecordCrc(Lsn lsn, Bytes record) {
  return Crc32c(record.subspan(sizeof(RecordHeader::crc)), Crc32c(BytesOf(lsn)));
}

WalPosition EncodeRecord(const WalRecord& record, WalPosition position, ByteBuffer& out) {
  const size_t start = out.size();
  out.resize(start + sizeof(RecordHeader));
  for (size_t i = 0; i < record.block_count; ++i) EncodeBlock(record.blocks[i], out);
  Append(out, record.body);

  const MutableBytes bytes = MutableBytes(out).subspan(start);
  ENGINE_ASSERT(bytes.size() <= kMaxRecordBytes);
  Store(bytes, 0,
        RecordHeader{.previous_crc = position.previous_crc,
                     .length = static_cast<uint32_t>(bytes.size()),
                     .type = record.type,
                     .block_count = static_cast<uint8_t>(record.block_count),
                     .txn = record.txn});
  const uint32_t crc = RecordCrc(position.lsn, bytes);
  Store(bytes, offsetof(RecordHeader, crc), crc);
  const size_t padded = PaddedRecordBytes(bytes.size());
  out.resize(start + padded);
  return {position.lsn + padded, crc};
}

std::optional<WalRecord> DecodeRecord(Bytes bytes) {
  const auto header = Load<RecordHeader>(bytes);
  if (header.block_count > kMaxRecordBlocks || header.type < RecordType::kInsert ||
      header.type > kLastRecordType) {
    return std::nullopt;
  }
  WalRecord record{.type = header.type, .txn = header.txn, .block_count = header.block_count};
  Bytes rest = bytes.subspan(sizeof(RecordHeader));
  for (size_t i = 0; i < record.block_count; ++i) {
    if (rest.size() < sizeof(BlockHeader)) return std::nullopt;
    const auto block = Load<BlockHeader>(rest);
    rest = rest.subspan(sizeof(BlockHeader));
    const bool logged_fork = block.fork != Fork::kFreeSpace && Raw(block.fork) < kForks.size();
    if (rest.size() < block.data_bytes || !logged_fork || block.content > BlockContent::kImage) {
      return std::nullopt;
    }
    record.blocks[i] = {
        {block.relation, block.fork, block.block}, block.content, rest.first(block.data_bytes)};
    rest = rest.subspan(block.data_bytes);
  }
  record.body = rest;
  return record;
}

bool RestoreImage(Bytes image, MutableBytes page) {
  if (image.size() < sizeof(PageHeader)) return false;
  const auto header = Load<PageHeader>(image);
  if (header.lower < sizeof(PageHeader) || header.lower > header.upper ||
      header.upper > kPageBytes || image.size() != kPageBytes - (header.upper - header.lower)) {
    return false;
  }
  CopyInto(page, 0, image.first(header.lower));
  Zero(page.subspan(header.lower, header.upper - header.lower));
  CopyInto(page, header.upper, image.subspan(header.lower));
  return true;
}

}  // namespace unplug::engine
