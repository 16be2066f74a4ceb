// The oracle's own redo of a crash state.
#pragma once

#include <map>
#include <set>

#include "oracle/page_memo.h"

namespace unplug::oracle {

// Replays the whole WAL when constructed. The image must outlive it, unchanged, and so must the
// memo.
class Replay {
 public:
  Replay(const faults::Image& image, const Control& control, PageMemo& memo);

  Lsn wal_end() const { return wal_end_; }
  bool IsCommitted(TxnId txn) const { return committed_.contains(txn) || files_.IsCommitted(txn); }

  // Returns the block number from which on no page has content.
  BlockNumber Size(RelationId relation, Fork fork) const;
  // Returns the page as the WAL leaves it, or null if it is just what the crash left. Throws if the
  // WAL could not make it whole.
  const PageModel* Find(const PageId& id) const;
  const DataFiles& files() const { return files_; }

  // Returns the number of pages that the crash had torn, and that an image replaced.
  size_t torn_pages_repaired() const { return torn_pages_repaired_; }

 private:
  struct Page {
    PageModel model;
    std::optional<Violation> problem;  // forgotten if an image or a truncation follows
    DiskPagePtr origin;                // which the model may refer to
  };

  void RestoreBeforeImages(const faults::Image& image, const Control& control);
  bool WasTruncated(const PageId& id) const;
  // Reads a page. With `whole` false, only to see whether it has a problem.
  Page& Load(const PageId& id, bool whole);
  void ReplayBlock(const LogRecord& record, const LogRecord::Block& block);
  void Truncate(RelationId relation, Fork fork, BlockNumber size);

  DataFiles files_;
  PageMemo& memo_;
  std::vector<LogRecord> records_;
  std::vector<LogRecord> before_images_;
  std::map<PageId, Page> pages_;
  std::map<std::pair<RelationId, Fork>, BlockNumber> shortest_;  // the least size truncated to
  std::set<TxnId> committed_;
  const PageModel new_page_;
  Lsn wal_end_{};
  size_t torn_pages_repaired_ = 0;
};

}  // namespace unplug::oracle
