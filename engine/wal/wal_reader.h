// Reads the WAL forward from a known position to its end.
#pragma once

#include "engine/storage/data_directory.h"
#include "engine/wal/wal_record.h"

namespace unplug::engine {

class WalReader {
 public:
  WalReader(DataDirectory& directory, uint32_t segment_bytes, WalPosition start)
      : directory_(directory), segment_bytes_(segment_bytes), position_(start) {}

  // For a log that lies in one file.
  WalReader(DataDirectory& directory, std::string path, WalPosition start)
      : directory_(directory),
        segment_bytes_(UINT64_MAX),
        only_path_(std::move(path)),
        position_(start) {}

  // The next record, valid until the next call, or nothing at the end of the log: the first record
  // that is incomplete, or whose CRC or link to its predecessor is wrong. A read error throws, and
  // never counts as the end.
  std::optional<WalRecord> Next();

  // Just after the last record returned.
  WalPosition position() const { return position_; }
  // The error for damage at that position.
  Error Corruption(std::string_view problem) const;

 private:
  // The next `length` bytes of the log, or fewer where it ends.
  Bytes Peek(size_t length);

  std::string PathOf(uint64_t segment) const;

  DataDirectory& directory_;
  const uint64_t segment_bytes_;
  const std::string only_path_;
  WalPosition position_;
  ByteBuffer window_;
  size_t consumed_ = 0;  // where `position_` lies in the window
  size_t filled_ = 0;
  uint64_t read_so_far_ = 0;
  std::optional<DiskFile> file_;
  uint64_t file_segment_ = 0;
};

}  // namespace unplug::engine
