#include "engine/txn/commit_log.h"

#include <algorithm>
#include <bit>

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
      directory.Refuse(directory.Corruption(kCommitLogFile,
                                            fmt::format("page {} is missing or damaged", number)));
      // A salvage goes by what is left of the page. With nothing left, it is better to get aborted
      // rows back than no rows at all.
      if (IsAllZero(page.bytes)) page.bytes.fill(UINT8_MAX);
    }
    page.changes_written = page.changes;
  }
  counts_.alone().all = control.commit_count;
}

uint64_t CommitLog::CountBits() {
  uint64_t count = 0;
  for (const Page& page : pages_.alone()) {
    for (const uint8_t byte : Bytes(page.bytes).subspan(kBitsStart, (bits_per_page_ + 7) / 8))
      count += std::popcount(byte);
  }
  return count;
}

void CommitLog::TakeCount(const std::vector<TxnId>& in_wal) {
  counts_.alone().all =
      CountBits() - std::ranges::count_if(in_wal, [&](TxnId txn) { return IsCommitted(txn); });
}

void CommitLog::CheckCount() {
  // With too many, the WAL has lost a flush that a checkpoint had begun to rely on, and a part of a
  // transaction would be taken for all of it. With too few, the disk has lost a write to this file.
  const uint64_t bits = CountBits();
  if (bits == counts_.alone().all || directory_.env().HasBug(Bug::kCommitsNotCounted)) return;
  directory_.Refuse(directory_.Corruption(
      kCommitLogFile, fmt::format("it has {} commits, and {} and {}/ count {}", bits, kControlFile,
                                  kWalDirectory, counts_.alone().all)));
}

uint64_t CommitLog::CountBeforeRedo() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  const Counts& counts = counts_.read();
  return counts.all - (counts.redo == wal_.redo() ? counts.after_redo : 0);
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

  Counts& counts = counts_.write();
  if (const Lsn redo = wal_.redo(); redo != counts.redo) counts = {counts.all, redo};
  ++counts.all;
  if (record_end > counts.redo) ++counts.after_redo;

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
