#include "engine/txn/commit_log.h"

#include "engine/format/file_names.h"
#include "engine/storage/checksum.h"

namespace unplug::engine {
namespace {

constexpr size_t kBitsStart = sizeof(uint32_t);

uint32_t PageCrc(uint32_t number, Bytes page) {
  return Crc32c(page.subspan(kBitsStart), Crc32c(BytesOf(number)));
}

}  // namespace

CommitLog::CommitLog(DataDirectory& directory, const Control& control, Wal& wal)
    : directory_(directory),
      wal_(wal),
      bits_per_page_(control.geometry.commit_log_bits),
      latch_(directory.env()) {
  const DiskFile file = directory.Open(kCommitLogFile);
  for (uint32_t number = 0; number < control.commit_log_pages; ++number) {
    Page& page = pages_.emplace_back();
    if (file.Read(uint64_t{number} * kSectorBytes, page.bytes) != kSectorBytes ||
        Load<uint32_t>(page.bytes) != PageCrc(number, page.bytes)) {
      throw directory.Corruption(kCommitLogFile,
                                 fmt::format("page {} is missing or damaged", number));
    }
    page.changes_written = page.changes;
  }
}

bool CommitLog::IsCommitted(TxnId txn) {
  const uint64_t number = Raw(txn) / bits_per_page_;
  const uint64_t bit = Raw(txn) % bits_per_page_;
  const LatchGuard guard(latch_, LatchMode::kShared);
  return number < pages_.size() &&
         (pages_[number].bytes[kBitsStart + bit / 8] >> (bit % 8) & 1) != 0;
}

bool CommitLog::IsDurable(TxnId txn) {
  const LatchGuard guard(latch_, LatchMode::kShared);
  const auto found = unflushed_.find(txn);
  return found == unflushed_.end() || found->second <= wal_.durable();
}

void CommitLog::SetCommitted(TxnId txn, Lsn record_end) {
  const uint64_t number = Raw(txn) / bits_per_page_;
  const uint64_t bit = Raw(txn) % bits_per_page_;
  const LatchGuard guard(latch_);
  if (number >= pages_.size()) pages_.resize(number + 1);
  pages_[number].bytes[kBitsStart + bit / 8] |= static_cast<uint8_t>(1U << (bit % 8));
  ++pages_[number].changes;

  const Lsn durable = wal_.durable();
  while (!unflushed_.empty() && unflushed_.begin()->second <= durable)
    unflushed_.erase(unflushed_.begin());
  if (record_end > durable) unflushed_[txn] = record_end;
}

uint32_t CommitLog::WriteOut() {
  std::map<uint32_t, Page> changed;
  LatchGuard copying(latch_, LatchMode::kShared);
  const auto page_count = static_cast<uint32_t>(pages_.size());
  for (uint32_t number = 0; number < page_count; ++number) {
    if (pages_[number].changes != pages_[number].changes_written) changed[number] = pages_[number];
  }
  copying.Release();
  if (changed.empty()) return page_count;

  // A bit on disk ahead of its record would commit a transaction whose rows a crash has taken.
  wal_.Flush(wal_.end());
  const DiskFile file = directory_.Open(kCommitLogFile);
  for (auto& [number, page] : changed) {
    Store(page.bytes, 0, PageCrc(number, page.bytes));
    file.Write(uint64_t{number} * kSectorBytes, page.bytes);
  }
  // Guards against a power loss that takes commits whose records the checkpoint gives up.
  file.Sync("commit-log");

  const LatchGuard guard(latch_);
  for (const auto& [number, page] : changed) pages_[number].changes_written = page.changes;
  return page_count;
}

}  // namespace unplug::engine
