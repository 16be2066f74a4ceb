#include "engine/buffer/page_change.h"

#include "engine/storage/page.h"

namespace unplug::engine {

PageChange::PageChange(BufferPool& pool, const ForkFile& file, RecordType type, TxnId txn)
    : pool_(pool), needs_record_(file.logged()), record_{.type = type, .txn = txn} {
  if (needs_record_) pool.MakeRoomInLogs();
}

PageChange::~PageChange() {
  if (record_.block_count > 0 && !logged_) pool_.halt().Stop("a change to a page was not logged");
}

ByteBuffer& PageChange::Add(const Pin& pin) {
  ENGINE_ASSERT(record_.block_count < kMaxRecordBlocks);
  pool_.Touch(pin);
  const size_t index = record_.block_count++;
  pages_[index] = pin.page();
  record_.blocks[index].page = pin.buffer().page_id();
  record_.blocks[index].content =
      IsNewPage(pin.page()) ? BlockContent::kFirstChange : BlockContent::kChange;
  return data_[index];
}

void PageChange::AddWhole(const Pin& pin) {
  Add(pin);
  record_.blocks[record_.block_count - 1].content = BlockContent::kImage;
}

Lsn PageChange::Log(Bytes body) {
  Lsn lsn{};
  if (needs_record_) {
    std::array<Bytes, kMaxRecordBlocks> pages;
    for (size_t i = 0; i < record_.block_count; ++i) {
      record_.blocks[i].data = data_[i];
      pages[i] = pages_[i];
    }
    record_.body = body;
    lsn = pool_.wal().Append(record_, std::span(pages).first(record_.block_count));
  }
  for (size_t i = 0; i < record_.block_count; ++i) SetPageLsn(pages_[i], lsn);
  logged_ = true;
  return lsn;
}

bool PrepareForHints(BufferPool& pool, const Pin& pin) {
  const bool logged = pin.buffer().tag().file->logged();
  try {
    if (logged) pool.MakeRoomInLogs();
  } catch (const Error& error) {
    // Hints are optional, so reading works on a full disk.
    if (error.code() == ErrorCode::kDiskFull) return false;
    throw;
  }
  // Dirty first: a checkpoint that starts after the check below then writes this page itself.
  pool.Touch(pin);
  if (!logged || !pool.wal().NeedsImage(Fork::kMain, PageLsn(pin.page()))) return true;
  pool.env().Hit(Probe::kHintImage);
  const WalRecord record{.type = RecordType::kHintImage,
                         .blocks = {{{pin.buffer().page_id(), BlockContent::kImage}}},
                         .block_count = 1};
  const Bytes page = pin.page();
  SetPageLsn(pin.page(), pool.wal().Append(record, {&page, 1}));
  return true;
}

}  // namespace unplug::engine
