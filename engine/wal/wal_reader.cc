#include "engine/wal/wal_reader.h"

#include <algorithm>

#include "engine/format/file_names.h"

namespace unplug::engine {
namespace {

// Reads grow with the log, so that a short one costs little and a long one takes few calls.
constexpr uint64_t kMinReadBytes = uint64_t{16} * 1024;
constexpr uint64_t kMaxReadBytes = uint64_t{256} * 1024;

}  // namespace

std::string WalReader::PathOf(uint64_t segment) const {
  return only_path_.empty() ? WalSegmentPath(segment) : only_path_;
}

Bytes WalReader::Peek(size_t length) {
  while (filled_ - consumed_ < length) {
    filled_ -= consumed_;
    if (filled_ > 0) std::memmove(window_.data(), window_.data() + consumed_, filled_);
    consumed_ = 0;
    const uint64_t next = Raw(position_.lsn) + filled_;
    if (!file_ || file_segment_ != next / segment_bytes_) {
      file_segment_ = next / segment_bytes_;
      file_ = directory_.OpenIfPresent(PathOf(file_segment_));
      if (!file_) break;
    }
    const uint64_t offset = next % segment_bytes_;
    const uint64_t wanted = std::min(std::clamp(read_so_far_ / 16, kMinReadBytes, kMaxReadBytes),
                                     segment_bytes_ - offset);
    if (window_.size() < filled_ + wanted) window_.resize(filled_ + wanted);
    const size_t count = file_->Read(offset, MutableBytes(window_).subspan(filled_, wanted));
    if (count == 0) break;
    filled_ += count;
    read_so_far_ += count;
  }
  return Bytes(window_).subspan(consumed_, std::min(length, filled_ - consumed_));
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
