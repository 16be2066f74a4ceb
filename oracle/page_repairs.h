// Says whether recovery could mend a page, if a power loss tore it now.
#pragma once

#include <map>
#include <set>

#include "oracle/wal_decoder.h"

namespace unplug::oracle {

class PageRepairs {
 public:
  // Takes each durable record of the WAL, in order.
  void Note(const LogRecord& record);
  // Forgets the changes to a page and to all after it, which a truncation has cut off.
  void Cut(const PageId& first);
  // Whether the page's first record since the redo point gives all of it, or else the physical log
  // holds an image of it. `durable` is what no power loss can take.
  bool CanMend(const PageId& page, const Control& control, const faults::Image& durable);

 private:
  // One file of the physical log, as far as it has been read.
  struct Generation {
    WalDecoder decoder;
    std::set<PageId> pages;
  };

  // By page and start: whether that record needs nothing of the page's earlier bytes.
  std::map<std::pair<PageId, Lsn>, bool> changes_;
  std::map<PhysicalLogName, Generation> generations_;
};

}  // namespace unplug::oracle
