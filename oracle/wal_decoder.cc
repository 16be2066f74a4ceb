#include "oracle/wal_decoder.h"

#include <utility>

#include "oracle/data_files.h"

namespace unplug::oracle {
namespace {

constexpr std::array kTypeNames = {
    "insert",      "delete",     "prune",           "free-slots",   "all-visible",  "hint-image",
    "create",      "truncate",   "commit",          "first-page",   "index-insert", "index-remove",
    "index-split", "index-link", "index-half-dead", "index-unlink", "flush-mark"};
static_assert(kTypeNames.size() == Raw(kLastRecordType));

size_t BodyBytes(RecordType type) {
  if (type == RecordType::kCreate) return sizeof(RelationId);
  if (type == RecordType::kFlushMark) return sizeof(Lsn);
  return type == RecordType::kTruncate ? sizeof(Truncation) : 0;
}

bool SplitIntoParts(Bytes rest, size_t block_count, LogRecord& record) {
  while (record.blocks.size() < block_count && rest.size() >= sizeof(BlockHeader)) {
    const auto header = Load<BlockHeader>(rest);
    const size_t length = sizeof(BlockHeader) + header.data_bytes;
    if (length > rest.size() || Raw(header.fork) >= kForks.size() ||
        header.content > BlockContent::kImage)
      return false;
    record.blocks.push_back({{header.relation, header.fork, header.block},
                             header.content,
                             rest.first(length).subspan(sizeof(BlockHeader))});
    rest = rest.subspan(length);
  }
  record.body = rest;
  return record.blocks.size() == block_count && Raw(record.type) - 1U < kTypeNames.size() &&
         rest.size() == BodyBytes(record.type);
}

}  // namespace

const char* NameOf(RecordType type) { return kTypeNames.at(Raw(type) - 1); }

std::string Describe(const LogRecord& record) {
  std::string line = fmt::format("{:#010x} {:5} bytes  {}", Raw(record.start),
                                 record.end - record.start, NameOf(record.type));
  if (record.txn != kNoTxn) line += fmt::format(", transaction {}", Raw(record.txn));
  if (record.type == RecordType::kFlushMark)
    return line + fmt::format(", durable up to {:#x}", Raw(Load<Lsn>(record.body)));
  if (!record.body.empty())
    line += fmt::format(", relation {}", Load<RelationId>(record.body).number);
  if (record.type == RecordType::kTruncate)
    line += fmt::format(" to {} blocks", Raw(Load<Truncation>(record.body).blocks));
  constexpr std::array kContents = {"", " (new page)", " (image)"};
  for (const LogRecord::Block& block : record.blocks) {
    line += fmt::format(", {}{}", Describe(block.page), kContents.at(Raw(block.content)));
  }
  return line;
}

bool WalDecoder::Read(Source& source, MutableBytes into) {
  for (uint64_t at = Raw(position_); !into.empty();) {
    const uint64_t segment = at / segment_bytes_;
    const uint64_t offset = at % segment_bytes_;
    if (segment_path_.second.empty() || segment_path_.first != segment)
      segment_path_ = {segment, WalSegmentPath(segment)};
    if (std::exchange(source.segment, segment) != segment)
      source.file = source.image.FindFile(segment_path_.second);
    const size_t wanted = std::min<uint64_t>(into.size(), segment_bytes_ - offset);
    if (source.file == nullptr || source.file->Read(offset, into.first(wanted)) < wanted)
      return false;
    into = into.subspan(wanted);
    at += wanted;
  }
  return true;
}

void WalDecoder::Rewind(const faults::Image& image) {
  uint64_t segment = Raw(position_) / segment_bytes_;
  while (segment > 0 && image.FindFile(WalSegmentPath(segment - 1)) != nullptr) --segment;
  // The segment may begin inside a record. Only at a true start does a CRC come out right.
  for (uint64_t offset = 0; offset <= kMaxRecordBytes; offset += kRecordAlignment) {
    WalDecoder candidate = *this;
    candidate.position_ = Lsn{segment * segment_bytes_ + offset};
    std::array<uint8_t, sizeof(RecordHeader)> header{};
    if (Source source{image}; !candidate.Read(source, header)) return;
    candidate.previous_crc_ = Load<RecordHeader>(header).previous_crc;
    WalDecoder walker = candidate;
    while (walker.position_ < position_ && walker.Next(image)) {
    }
    if (walker.position_ != position_) continue;
    *this = candidate;
    return;
  }
}

std::vector<LogRecord> WalDecoder::Rest(const faults::Image& image) {
  Source source{image};
  std::vector<LogRecord> records;
  while (std::optional<LogRecord> record = Next(source)) records.push_back(std::move(*record));
  return records;
}

std::optional<LogRecord> WalDecoder::Next(Source& source) {
  std::array<uint8_t, sizeof(RecordHeader)> start{};
  if (!Read(source, start)) return std::nullopt;
  const auto header = Load<RecordHeader>(start);
  if (header.previous_crc != previous_crc_ || header.length < start.size() ||
      header.length > kMaxRecordBytes)
    return std::nullopt;

  const size_t padded = PaddedRecordBytes(header.length);
  LogRecord record{
      .start = position_, .end = position_ + padded, .type = header.type, .txn = header.txn};
  record.bytes = std::make_unique_for_overwrite<uint8_t[]>(padded);  // NOLINT(*-c-arrays)
  const Bytes bytes(record.bytes.get(), header.length);
  if (!Read(source, {record.bytes.get(), padded}) ||
      Crc(BytesOf(position_), bytes.subspan(sizeof(header.crc))) != header.crc)
    return std::nullopt;
  if (!SplitIntoParts(bytes.subspan(sizeof(header)), header.block_count, record)) {
    throw Violation("redo-mismatch", "the WAL record at {:#x} has a good CRC and is malformed",
                    Raw(position_));
  }
  position_ = record.end;
  previous_crc_ = header.crc;
  return record;
}

}  // namespace unplug::oracle
