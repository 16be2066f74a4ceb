// Checks wal-rule as the engine runs, so that a broken order of writes is caught without the one
// crash state that would expose it.
#pragma once

#include <map>
#include <set>

#include "engine/format/events.h"
#include "faults/model/disk_state.h"
#include "oracle/data_files.h"
#include "oracle/wal_decoder.h"

namespace unplug::oracle {

// Follows what is durable, taking each sync that reports success at its word, and decodes the WAL
// from that.
class DurabilityWatch {
 public:
  explicit DurabilityWatch(faults::DiskState start);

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
  void CheckCommitLog(const faults::FileContent& file);
  void CheckCheckpoint(const Control& control);
  bool IsPaid(const Debt& debt, const DataFiles& files) const;

  faults::DiskState disk_;
  Geometry geometry_;
  std::optional<WalDecoder> decoder_;
  std::vector<Debt> debts_;
  std::set<RelationId> dropped_;
  std::map<TxnId, Lsn> commits_;  // those not yet known to be durable
};

}  // namespace unplug::oracle
