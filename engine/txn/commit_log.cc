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
    Page& page = pages_.alone().emplace_back();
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
  const std::vector<Page>& pages = pages_.read();
  return number < pages.size() && (pages[number].bytes[kBitsStart + bit / 8] >> (bit % 8) & 1) != 0;
}

bool CommitLog::IsDurable(TxnId txn) {
  const LatchGuard guard(latch_, LatchMode::kShared);
  const auto found = unflushed_.read().find(txn);
  return found == unflushed_.read().end() || found->second <= wal_.durable();
}

void CommitLog::SetCommitted(TxnId txn, Lsn record_end) {
  const uint64_t number = Raw(txn) / bits_per_page_;
  const uint64_t bit = Raw(txn) % bits_per_page_;
  const LatchGuard guard(latch_);
  std::vector<Page>& pages = pages_.write();
  if (number >= pages.size()) pages.resize(number + 1);
  pages[number].bytes[kBitsStart + bit / 8] |= static_cast<uint8_t>(1U << (bit % 8));
  ++pages[number].changes;

  const Lsn durable = wal_.durable();
  std::map<TxnId, Lsn>& unflushed = unflushed_.write();
  while (!unflushed.empty() && unflushed.begin()->second <= durable)
    unflushed.erase(unflushed.begin());
  if (record_end > durable) unflushed[txn] = record_end;
}

uint32_t CommitLog::WriteOut() {
  std::map<uint32_t, Page> changed;
  LatchGuard copying(latch_, LatchMode::kShared);
  const std::vector<Page>& pages = pages_.read();
  const auto page_count = static_cast<uint32_t>(pages.size());
  for (uint32_t number = 0; number < page_count; ++number) {
    if (pages[number].changes != pages[number].changes_written) changed[number] = pages[number];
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
  for (const auto& [number, page] : changed) pages_.write()[number].changes_written = page.changes;
  return page_count;
}

}  // namespace unplug::engine
