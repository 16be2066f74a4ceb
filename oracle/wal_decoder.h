// The oracle's own reader of the WAL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/format/control.h"
#include "engine/format/file_names.h"
#include "engine/format/wal_record.h"
#include "faults/model/image.h"
#include "oracle/violation.h"

namespace unplug::oracle {

// Its spans point into its own bytes, and stay valid when it is moved.
struct LogRecord {
  struct Block {
    PageId page;
    BlockContent content;
    Bytes data;
  };

  Lsn start{};
  Lsn end{};
  RecordType type{};
  TxnId txn{};
  std::vector<Block> blocks;
  Bytes body;
  std::unique_ptr<uint8_t[]> bytes;  // NOLINT(*-avoid-c-arrays): a vector would zero them first
};

const char* NameOf(RecordType type);
// Returns the record as one line for people.
std::string Describe(const LogRecord& record);

class WalDecoder {
 public:
  // Starts at the redo point.
  explicit WalDecoder(const Control& control)
      : segment_bytes_(control.geometry.wal_segment_bytes),
        position_(control.redo),
        previous_crc_(control.redo_previous_crc) {}

  // Makes a decoder for one file of the physical log.
  WalDecoder(const PhysicalLogName& name, uint32_t catalog_salt)
      : segment_bytes_(UINT64_MAX),
        position_{0},
        previous_crc_(FirstLinkOf(name, catalog_salt)),
        segment_path_(0, PhysicalLogPath(name)) {}

  // Goes back to the oldest record from which the log in this image runs on unbroken to here.
  void Rewind(const faults::Image& image);

  // Returns the next record, or nothing if the log ends here in this image. Can be asked again with
  // a later image. Throws if a record has the right CRC and makes no sense.
  std::optional<LogRecord> Next(const faults::Image& image) {
    Source source{image};
    return Next(source);
  }
  // Returns all the records that Next would return.
  std::vector<LogRecord> Rest(const faults::Image& image);

  Lsn position() const { return position_; }

 private:
  // The file that was looked up last, for as long as an image stays as it is.
  struct Source {
    const faults::Image& image;
    uint64_t segment = UINT64_MAX;
    const faults::FileContent* file = nullptr;
  };

  bool Read(Source& source, MutableBytes into);
  std::optional<LogRecord> Next(Source& source);

  uint64_t segment_bytes_;
  Lsn position_;
  uint32_t previous_crc_;
  std::pair<uint64_t, std::string> segment_path_;
};

}  // namespace unplug::oracle
