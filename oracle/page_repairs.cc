#include "oracle/page_repairs.h"

#include "oracle/data_files.h"

namespace unplug::oracle {

void PageRepairs::Note(const LogRecord& record) {
  for (const LogRecord::Block& block : record.blocks)
    changes_[{block.page, record.start}] = block.content != BlockContent::kChange;
}

void PageRepairs::Cut(const PageId& first) {
  changes_.erase(
      changes_.lower_bound({first, Lsn{0}}),
      changes_.lower_bound({{first.relation, first.fork, BlockNumber{UINT32_MAX}}, Lsn{0}}));
}

bool PageRepairs::CanMend(const PageId& page, const Control& control,
                          const faults::Image& durable) {
  const auto first = changes_.lower_bound({page, control.redo});
  if (first != changes_.end() && first->first.first == page && first->second) return true;
  for (const PhysicalLogName& name : PhysicalLogFiles(durable, control)) {
    Generation& generation =
        generations_.try_emplace(name, Generation{{name, control.catalog_salt}}).first->second;
    if (generation.pages.contains(page)) return true;
    for (const LogRecord& record : generation.decoder.Rest(durable)) {
      for (const LogRecord::Block& block : record.blocks) generation.pages.insert(block.page);
    }
    if (generation.pages.contains(page)) return true;
  }
  return false;
}

}  // namespace unplug::oracle
