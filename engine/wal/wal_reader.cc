#include "engine/wal/wal_reader.h"

#include <algorithm>

#include "engine/format/file_names.h"

namespace unplug::engine {
namespace {

constexpr uint64_t kReadAheadBytes = uint64_t{16} * 1024;

}  // namespace

std::string WalReader::PathOf(uint64_t segment) const {
  return only_path_.empty() ? WalSegmentPath(segment) : only_path_;
}

Bytes WalReader::Peek(size_t length) {
  while (window_.size() - consumed_ < length) {
    window_.erase(window_.begin(), window_.begin() + static_cast<ptrdiff_t>(consumed_));
    consumed_ = 0;
    const size_t held = window_.size();
    const uint64_t next = Raw(position_.lsn) + held;
    if (!file_ || file_segment_ != next / segment_bytes_) {
      file_segment_ = next / segment_bytes_;
      file_ = directory_.OpenIfPresent(PathOf(file_segment_));
      if (!file_) break;
    }
    const uint64_t offset = next % segment_bytes_;
    window_.resize(held + std::min(kReadAheadBytes, segment_bytes_ - offset));
    window_.resize(held + file_->Read(offset, MutableBytes(window_).subspan(held)));
    if (window_.size() == held) break;
  }
  return Bytes(window_).subspan(consumed_, std::min(length, window_.size() - consumed_));
}

std::optional<WalRecord> WalReader::Next() {
  Env& env = directory_.env();
  const Bytes start = Peek(sizeof(RecordHeader));
  if (start.size() < sizeof(RecordHeader)) return std::nullopt;
  const auto header = Load<RecordHeader>(start);
  if (header.length < sizeof(RecordHeader) || header.length > kMaxRecordBytes) return std::nullopt;
  // A record that survived behind a torn one has the right position, but another predecessor.
  if (header.previous_crc != position_.previous_crc && !env.HasBug(Bug::kStaleWalAccepted)) {
    return std::nullopt;
  }
  const size_t padded = PaddedRecordBytes(header.length);
  const Bytes bytes = Peek(padded);
  if (bytes.size() < padded || RecordCrc(position_.lsn, bytes.first(header.length)) != header.crc) {
    env.Hit(Probe::kTornWalTail);
    return std::nullopt;
  }
  const std::optional<WalRecord> record = DecodeRecord(bytes.first(header.length));
  if (!record) throw Corruption("a record is malformed");
  consumed_ += padded;
  position_ = {position_.lsn + padded, header.crc};
  return record;
}

Error WalReader::Corruption(std::string_view problem) const {
  return directory_.Corruption(PathOf(Raw(position_.lsn) / segment_bytes_),
                               fmt::format("{} at position {:#x}", problem, Raw(position_.lsn)));
}

}  // namespace unplug::engine
