// The engine and the oracle find the same records in a log, and no record can make redo leave its
// page or break the page's layout.
#include "engine/recovery/redo.h"
#include "engine/storage/page.h"
#include "engine/wal/wal_reader.h"
#include "fuzz/libfuzzer/programs/one_file.h"
#include "oracle/violation.h"
#include "oracle/wal_decoder.h"

namespace unplug::engine {
namespace {

// No mutation would find the right checksums. A record with a reserved bit keeps those that it has.
void ChainRecords(MutableBytes log) {
  uint32_t crc = 0;
  for (size_t at = 0; at + sizeof(RecordHeader) <= log.size();) {
    const auto header = Load<RecordHeader>(log, at);
    if (header.length < sizeof(header) || header.length > log.size() - at || header.reserved != 0)
      return;
    Store(log, at + offsetof(RecordHeader, previous_crc), crc);
    crc = RecordCrc(Lsn{at}, log.subspan(at, header.length));
    Store(log, at, crc);
    at += PaddedRecordBytes(header.length);
  }
}

bool Apply(const WalRecord& record, const RecordBlock& block, MutableBytes page) {
  const bool applied = ApplyBlock({}, record, block, page);
  ENGINE_ASSERT(!applied || HasSoundLayout(block.page.fork, page));
  return applied;
}

void Check(DataDirectory& directory, const faults::Image& image) try {
  const Control control;
  WalReader reader(directory, control.geometry.wal_segment_bytes, {});
  oracle::WalDecoder decoder(control);
  std::array<PageBuffer, kForks.size()> pages{};
  for (;;) {
    const std::optional<WalRecord> record = reader.Next();
    const std::optional<oracle::LogRecord> decoded = decoder.Next(image);
    ENGINE_ASSERT(record.has_value() == decoded.has_value());
    ENGINE_ASSERT(reader.position().lsn == decoder.position());
    if (!record || !decoded) return;
    ENGINE_ASSERT(record->block_count == decoded->blocks.size() && !Describe(*decoded).empty());
    for (const RecordBlock& block : std::span(record->blocks).first(record->block_count)) {
      if (!Apply(*record, block, pages.at(Raw(block.page.fork)))) return;
    }
  }
} catch (const Error& error) {
  ENGINE_ASSERT(error.code() == ErrorCode::kCorrupt);
} catch (const oracle::Violation& violation) {
  // The oracle checks the size of a body as it decodes, and the engine as it replays.
  ENGINE_ASSERT(violation.kind() == "redo-mismatch");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ByteBuffer log(data, data + size);
  ChainRecords(log);
  fuzz::WithFile(WalSegmentPath(0), log, Check);
  return 0;
}

}  // namespace unplug::engine
