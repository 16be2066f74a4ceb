#include "oracle/durability_watch.h"

#include <algorithm>

namespace unplug::oracle {

DurabilityWatch::DurabilityWatch(faults::DiskState start) : disk_(std::move(start)) {
  StartDecoding(disk_.Cached());
  disk_.HonourDroppedSyncs();
}

void DurabilityWatch::StartDecoding(const faults::Image& cache) {
  if (const std::optional<Control> control = ReadControl(cache.FindFile(kControlFile))) {
    geometry_ = control->geometry;
    decoder_.emplace(*control);
  }
}

bool DurabilityWatch::IsDurable(Lsn lsn) {
  if (!decoder_) return lsn == Lsn{0};
  while (decoder_->position() < lsn) {
    const std::optional<LogRecord> record = decoder_->Next(disk_.durable());
    if (!record) return false;
    for (const LogRecord::Block& block : record->blocks)
      debts_.push_back({RecordType::kInsert, record->end, block.page});
    if (record->type == RecordType::kCommit)
      debts_.push_back({record->type, record->end, {}, record->txn});
    if (record->type == RecordType::kCreate)
      debts_.push_back({record->type, record->end, {Load<RelationId>(record->body)}});
    if (record->type == RecordType::kTruncate) {
      const auto [relation, blocks] = Load<Truncation>(record->body);
      const BlockNumber map_blocks = VisibilityBlocksFor(geometry_, blocks);
      debts_.push_back({record->type, record->end, {relation, Fork::kMain, blocks}});
      debts_.push_back({record->type, record->end, {relation, Fork::kVisibility, map_blocks}});
    }
  }
  return true;
}

void DurabilityWatch::OnEntry(const faults::EntryPtr& entry, const faults::Image& cache) {
  disk_.Apply(entry);
  if (!decoder_) StartDecoding(cache);
  if (entry->kind != faults::Entry::Kind::kWrite) return;
  const faults::Node& file = cache.Get(entry->inode);
  if (file.label == kCommitLogFile) {
    CheckCommitLog(file.content);
  } else if (file.label == kControlFile) {
    const std::optional<Control> control = ReadControl(&file.content);
    if (!control) throw Violation("bad-page", "a damaged control file was written");
    CheckCheckpoint(*control);
  } else {
    CheckPages(*entry, file.label);
  }
}

void DurabilityWatch::OnEvent(const Event& event) {
  if (event.kind == EventKind::kCommitLogged) commits_[event.txn] = event.lsn;
  if (event.kind == EventKind::kRelationDropped) dropped_.insert(event.page.relation);
  if (event.kind == EventKind::kWalShipped && !IsDurable(event.lsn)) {
    throw Violation("wal-rule",
                    "a standby gets the WAL up to {:#x}, and its last durable record ends at {:#x}",
                    Raw(event.lsn), Raw(decoder_->position()));
  }
  if (event.kind != EventKind::kCommitHint) return;
  if (const auto commit = commits_.find(event.txn);
      commit != commits_.end() && !IsDurable(commit->second)) {
    throw Violation("wal-rule", "transaction {} gets a commit hint before its record is durable",
                    Raw(event.txn));
  }
}

void DurabilityWatch::CheckPages(const faults::Entry& write, const std::string& file) {
  const std::optional<SegmentName> name =
      ParseSegmentName(std::string_view(file).substr(file.rfind('/') + 1));
  if (!name || name->fork == Fork::kFreeSpace) return;
  const uint64_t first_block = write.offset / faults::kBlockBytes;
  for (uint64_t page = (write.offset + kPageBytes - 1) / kPageBytes;
       page * kPageBytes < write.end(); ++page) {
    const Lsn lsn = Load<PageHeader>(
                        write.blocks[page * kPageBytes / faults::kBlockBytes - first_block].bytes())
                        .lsn;
    if (!IsDurable(lsn)) {
      throw Violation("wal-rule",
                      "the page at {} of {} was written with LSN {:#x} while the WAL was durable "
                      "only up to {:#x}",
                      page * kPageBytes, file, Raw(lsn), decoder_ ? Raw(decoder_->position()) : 0);
    }
  }
}

void DurabilityWatch::CheckCommitLog(const faults::FileContent& file) {
  std::erase_if(commits_, [&](const auto& commit) { return IsDurable(commit.second); });
  for (const auto& [txn, lsn] : commits_) {
    if (HasCommitBit(file, geometry_, txn)) {
      throw Violation(
          "wal-rule",
          "the commit log was written with transaction {} before its record was durable", Raw(txn));
    }
  }
}

bool DurabilityWatch::IsPaid(const Debt& debt, const DataFiles& files) const {
  if (debt.type == RecordType::kCommit) return files.IsCommitted(debt.txn);
  const RelationId relation = debt.page.relation;
  if (dropped_.contains(relation)) return true;
  if (debt.type == RecordType::kCreate) return files.HasFiles(relation.number);
  if (debt.type == RecordType::kTruncate) {
    for (PageId page = debt.page; page.block < files.Size(relation.number, page.fork);
         ++page.block) {
      if (files.LsnOf(page) != Lsn{0} && files.LsnOf(page) < debt.end) return false;
    }
    return true;
  }
  const Lsn on_disk = files.LsnOf(debt.page);
  if (on_disk != Lsn{0}) return on_disk >= debt.end;
  return std::ranges::any_of(debts_, [&](const Debt& later) {
    return later.type == RecordType::kTruncate && later.end > debt.end &&
           later.page.relation == relation && later.page.fork == debt.page.fork &&
           later.page.block <= debt.page.block;
  });
}

void DurabilityWatch::CheckCheckpoint(const Control& control) {
  if (!IsDurable(std::max(control.redo, control.wal_floor))) {
    throw Violation("wal-rule",
                    "a checkpoint at {:#x} was recorded before the WAL up to it was durable",
                    Raw(control.redo));
  }
  // A truncation after the redo point can excuse a missing page, so read all that there is.
  IsDurable(Lsn{UINT64_MAX});
  const DataFiles files(disk_.durable(), control);
  for (const Debt& debt : debts_) {
    if (debt.end > control.redo || IsPaid(debt, files)) continue;
    const std::string what = debt.type == RecordType::kCommit
                                 ? fmt::format("the commit of transaction {}", Raw(debt.txn))
                             : debt.type == RecordType::kTruncate
                                 ? "the truncation at " + Describe(debt.page)
                                 : Describe(debt.page);
    throw Violation("wal-rule", "a checkpoint at {:#x} was recorded before {} was durable",
                    Raw(control.redo), what);
  }
  std::erase_if(debts_, [&](const Debt& debt) { return debt.end <= control.redo; });
}

}  // namespace unplug::oracle
