// Checks wal-rule as the engine runs, so that a broken order of writes is caught without the one
// crash state that would expose it.
#pragma once

#include <map>
#include <set>

#include "engine/format/events.h"
#include "faults/model/disk_state.h"
#include "oracle/data_files.h"
#include "oracle/page_repairs.h"

namespace unplug::oracle {

// Follows what is durable, taking each sync that reports success at its word, and decodes the WAL
// from that.
class DurabilityWatch {
 public:
  // `logs_images` says whether a primary that has no physical log must mend torn pages from its
  // WAL.
  DurabilityWatch(faults::DiskState start, bool logs_images);

  // Checks a journal entry. `cache` already has the entry.
  void OnEntry(const faults::EntryPtr& entry, const faults::Image& cache);
  void OnEvent(const Event& event);

 private:
  // What a record in the durable WAL leaves for a checkpoint to make durable.
  struct Debt {
    RecordType type;  // kInsert stands for any change to a page
    Lsn end;
    PageId page;  // for a truncation, the first that is gone
    TxnId txn;
  };

  void StartDecoding(const faults::Image& cache);
  bool IsDurable(Lsn lsn);
  void CheckPages(const faults::Entry& write, const std::string& file);
  void CheckWalWrite(Lsn start, Lsn end) const;
  void CheckCommitLog(const faults::FileContent& file);
  void CheckCheckpoint(const Control& control);
  void CheckInventory(const Control& control, const DataFiles& files) const;
  // Whether a durable record past `lsn` cuts the page off, whatever its salt.
  bool IsTruncatedAfter(const PageId& page, Lsn lsn) const;
  bool IsPaid(const Debt& debt, const DataFiles& files) const;

  faults::DiskState disk_;
  const bool logs_images_;
  bool is_starting_ = true;  // until the end of the first redo
  Control control_;          // the latest that was written
  std::optional<WalDecoder> decoder_;
  std::vector<Debt> debts_;
  PageRepairs repairs_;
  std::map<uint32_t, RelationId> relations_;  // by number: the latest that had an I/O
  std::set<RelationId> dropped_;
  std::set<RelationId> temporary_;
  std::map<TxnId, Lsn> commits_;  // those not yet known to be durable
};

}  // namespace unplug::oracle
