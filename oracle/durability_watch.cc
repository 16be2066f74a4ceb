#include "oracle/durability_watch.h"

#include <algorithm>

namespace unplug::oracle {

DurabilityWatch::DurabilityWatch(faults::DiskState start, bool logs_images)
    : disk_(std::move(start)), logs_images_(logs_images) {
  StartDecoding(disk_.Cached());
  disk_.HonourDroppedSyncs();
}

void DurabilityWatch::StartDecoding(const faults::Image& cache) {
  if (const std::optional<Control> control = ReadControl(cache.FindFile(kControlFile))) {
    control_ = *control;
    decoder_.emplace(*control);
  }
}

bool DurabilityWatch::IsDurable(Lsn lsn) {
  if (!decoder_) return lsn == Lsn{0};
  while (decoder_->position() < lsn) {
    const std::optional<LogRecord> record = decoder_->Next(disk_.durable());
    if (!record) return false;
    repairs_.Note(*record);
    for (const LogRecord::Block& block : record->blocks) {
      if (temporary_.contains(block.page.relation))
        throw Violation("wal-rule", "{}, of a temporary table, is in the WAL",
                        Describe(block.page));
      debts_.push_back({RecordType::kInsert, record->end, block.page});
    }
    if (record->type == RecordType::kCommit)
      debts_.push_back({record->type, record->end, {}, record->txn});
    if (record->type == RecordType::kCreate)
      debts_.push_back({record->type, record->end, {Load<RelationId>(record->body)}});
    if (record->type == RecordType::kTruncate) {
      const auto [relation, blocks] = Load<Truncation>(record->body);
      const BlockNumber map_blocks = VisibilityBlocksFor(control_.geometry, blocks);
      for (const PageId& first : {PageId{relation, Fork::kMain, blocks},
                                  PageId{relation, Fork::kVisibility, map_blocks}}) {
        debts_.push_back({record->type, record->end, first});
        // With the physical log, redo passes over them.
        if (control_.physical_log != 0) repairs_.Cut(first);
      }
    }
  }
  return true;
}

void DurabilityWatch::OnEntry(const faults::EntryPtr& entry, const faults::Image& cache) {
  disk_.Apply(entry);
  // The decoder starts at the entry that gives the control file its name.
  if (decoder_ && (entry->changes_data() || entry->changes_names()) &&
      !disk_.durable().Resolve(kControlFile))
    throw Violation("wal-rule", "work goes on while the control file's name is not durable");
  if (!decoder_) StartDecoding(cache);
  if (entry->kind != faults::Entry::Kind::kWrite) return;
  const faults::Node& file = cache.Get(entry->inode);
  if (file.label == kCommitLogFile) {
    CheckCommitLog(file.content);
  } else if (file.label == kControlFile) {
    const std::optional<Control> control = ReadControl(&file.content);
    if (!control) throw Violation("bad-page", "a damaged control file was written");
    CheckCheckpoint(*control);
    control_ = *control;
  } else if (ParsePhysicalLogName(file.label)) {
    if (const faults::FileContent* durable = disk_.durable().FindFile(file.label);
        durable != nullptr && entry->offset < durable->length())
      throw Violation("wal-rule", "durable images in {} are overwritten", file.label);
  } else {
    CheckPages(*entry, file.label);
  }
}

void DurabilityWatch::OnEvent(const Event& event) {
  switch (event.kind) {
    case EventKind::kIoStart:
      relations_[event.page.relation.number] = event.page.relation;
      if (event.count != 0) temporary_.insert(event.page.relation);
      break;
    case EventKind::kCommitLogged:
      commits_[event.txn] = event.lsn;
      break;
    case EventKind::kRelationDropped:
      dropped_.insert(event.page.relation);
      break;
    case EventKind::kWalWrite:
      CheckWalWrite(event.lsn, event.lsn + event.count);
      break;
    case EventKind::kWalShipped:
      if (IsDurable(event.lsn)) break;
      throw Violation(
          "wal-rule",
          "a standby gets the WAL up to {:#x}, and its last durable record ends at {:#x}",
          Raw(event.lsn), Raw(decoder_->position()));
    case EventKind::kRedoPage:
      if (control_.physical_log == 0 || !is_starting_ || !IsTruncatedAfter(event.page, event.lsn))
        break;
      throw Violation("wal-rule", "redo relies on {}, which is cut off later and may then be torn",
                      Describe(event.page));
    case EventKind::kRedoStart:
      if (is_starting_) IsDurable(Lsn{UINT64_MAX});
      break;
    case EventKind::kRedoEnd:
      is_starting_ = false;
      break;
    case EventKind::kRedo:
      if (IsDurable(event.lsn)) break;
      throw Violation("wal-rule", "the record up to {:#x} is replayed before it is durable",
                      Raw(event.lsn));
    case EventKind::kCommitHint:
      if (const auto commit = commits_.find(event.txn);
          commit == commits_.end() || IsDurable(commit->second))
        break;
      throw Violation("wal-rule", "transaction {} gets a commit hint before its record is durable",
                      Raw(event.txn));
    default:
      break;
  }
}

void DurabilityWatch::CheckPages(const faults::Entry& write, const std::string& file) {
  for (const auto& [segment, index, lsn, life] : LoggedPagesOf(write, file)) {
    if (life > control_.crash_count) {
      throw Violation("wal-rule",
                      "a page of {} was written as of life {}, which no checkpoint has recorded",
                      file, life);
    }
    if (!IsDurable(lsn)) {
      throw Violation("wal-rule",
                      "the page at {} of {} was written with LSN {:#x} while the WAL was durable "
                      "only up to {:#x}",
                      index * kPageBytes, file, Raw(lsn), decoder_ ? Raw(decoder_->position()) : 0);
    }
    const auto relation = relations_.find(segment.relation);
    if (relation == relations_.end() || dropped_.contains(relation->second) ||
        (!logs_images_ && control_.physical_log == 0))
      continue;
    const PageId page{relation->second, segment.fork,
                      BlockNumber{segment.segment * control_.geometry.segment_blocks + index}};
    if (!repairs_.CanMend(page, control_, disk_.durable()) && !IsTruncatedAfter(page, lsn)) {
      throw Violation("wal-rule", "{} was written with no durable image to mend it if it tears",
                      Describe(page));
    }
  }
}

void DurabilityWatch::CheckWalWrite(Lsn start, Lsn end) const {
  const uint64_t segment_bytes = control_.geometry.wal_segment_bytes;
  const std::string last = WalSegmentPath(Raw(end) / segment_bytes);
  if (const faults::FileContent* file = disk_.durable().FindFile(last);
      file == nullptr || file->length() < segment_bytes)
    throw Violation("wal-rule", "the WAL is written up to {}, before that is durable and whole",
                    last);
  if (Raw(start) % segment_bytes != 0) return;
  const std::string earlier = WalSegmentPath(Raw(start) / segment_bytes - 1);
  const std::optional<faults::Inode> inode = disk_.durable().Resolve(earlier);
  if (std::ranges::any_of(disk_.pending(), [&](const faults::Pending& operation) {
        return operation.entry->kind == faults::Entry::Kind::kWrite && !operation.fsync_failed &&
               operation.entry->inode == inode;
      }))
    throw Violation("wal-rule", "the WAL is written past {}, before that is synced", earlier);
}

void DurabilityWatch::CheckCommitLog(const faults::FileContent& file) {
  std::erase_if(commits_, [&](const auto& commit) { return IsDurable(commit.second); });
  for (const auto& [txn, lsn] : commits_) {
    if (HasCommitBit(file, control_.geometry, txn)) {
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
  return IsTruncatedAfter(debt.page, debt.end);
}

bool DurabilityWatch::IsTruncatedAfter(const PageId& page, Lsn lsn) const {
  return std::ranges::any_of(debts_, [&](const Debt& later) {
    return later.type == RecordType::kTruncate && later.end > lsn &&
           later.page.relation.number == page.relation.number && later.page.fork == page.fork &&
           later.page.block <= page.block;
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
  if (control.inventory_file != control_.inventory_file) CheckInventory(control, files);
  std::erase_if(debts_, [&](const Debt& debt) { return debt.end <= control.redo; });
}

void DurabilityWatch::CheckInventory(const Control& control, const DataFiles& files) const {
  for (const PageId& page : InventoriedPages(disk_.durable(), control)) {
    if (Load<PageHeader>(files.BlocksOf(page)[0].bytes()).lower == 0 &&
        !IsTruncatedAfter(page, control.redo))
      throw Violation("wal-rule", "a checkpoint's inventory has {}, which is not durable",
                      Describe(page));
  }
}

}  // namespace unplug::oracle
