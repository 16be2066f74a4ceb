#include "oracle/replay.h"

#include <algorithm>

namespace unplug::oracle {

Replay::Replay(const faults::Image& image, const Control& control, PageMemo& memo)
    : files_(image, control), memo_(memo) {
  WalDecoder decoder(control);
  records_ = decoder.Rest(image);
  wal_end_ = decoder.position();
  RestoreBeforeImages(image, control);

  for (const LogRecord& record : records_) {
    // A standby may still have the files of an earlier relation under that number.
    if (record.type == RecordType::kCreate && control.standby != 0) {
      for (const Fork fork : kForks)
        Truncate(format::Load<RelationId>(record.body), fork, BlockNumber{0});
    }
    for (const LogRecord::Block& block : record.blocks) ReplayBlock(record, block);
    if (record.type == RecordType::kCommit) committed_.insert(record.txn);
    if (record.type == RecordType::kTruncate) {
      const auto [relation, blocks] = format::Load<Truncation>(record.body);
      Truncate(relation, Fork::kMain, blocks);
      Truncate(relation, Fork::kVisibility, VisibilityBlocksFor(control.geometry, blocks));
    }
  }
}

void Replay::RestoreBeforeImages(const faults::Image& image, const Control& control) {
  for (const PhysicalLogName& name : PhysicalLogFiles(image, control)) {
    for (LogRecord& record : WalDecoder(name, control.catalog_salt).Rest(image)) {
      for (const LogRecord::Block& block : before_images_.emplace_back(std::move(record)).blocks) {
        const PageId& id = block.page;
        PageModel model = PageModel::FromImage(id, block.data);
        if (pages_.contains(id) || model.lsn > wal_end_ ||
            id.block >= files_.Size(id.relation.number, id.fork))
          continue;
        Page& page = Load(id, /*whole=*/false);
        if (page.problem) ++torn_pages_repaired_;
        page = {std::move(model)};
      }
    }
  }
}

bool Replay::WasTruncated(const PageId& id) const {
  const auto found = shortest_.find({id.relation, id.fork});
  return found != shortest_.end() && id.block >= found->second;
}

Replay::Page& Replay::Load(const PageId& id, bool whole) {
  const auto [entry, is_new] = pages_.try_emplace(id);
  Page& page = entry->second;
  if (is_new && !WasTruncated(id)) {
    page.origin = memo_.Read(files_, id);
    page.problem = page.origin->problem;
    if (whole) page.model = page.origin->model;
  }
  return page;
}

void Replay::ReplayBlock(const LogRecord& record, const LogRecord::Block& block) {
  Page& page = Load(block.page, /*whole=*/block.content == BlockContent::kChange);
  if (block.content == BlockContent::kImage) {
    if (page.problem && page.problem->kind() == "bad-page") ++torn_pages_repaired_;
    page = {PageModel::FromImage(block.page, block.data)};
    page.model.lsn = record.end;
    return;
  }
  if (block.content == BlockContent::kFirstChange) page = {};
  if (page.problem || page.model.lsn >= record.end) return;
  const bool missing = page.model.is_new() && block.content == BlockContent::kChange;
  if (missing || !page.model.Apply(record, block)) {
    page.problem = Violation("redo-mismatch", "the WAL record at {:#x} does not apply to {}",
                             Raw(record.start), Describe(block.page));
  }
}

void Replay::Truncate(RelationId relation, Fork fork, BlockNumber size) {
  pages_.erase(pages_.lower_bound({relation, fork, size}),
               pages_.upper_bound({relation, fork, BlockNumber{UINT32_MAX}}));
  BlockNumber& shortest = shortest_.try_emplace({relation, fork}, size).first->second;
  shortest = std::min(shortest, size);
}

BlockNumber Replay::Size(RelationId relation, Fork fork) const {
  const BlockNumber on_disk = files_.Size(relation.number, fork);
  auto last = pages_.upper_bound({relation, fork, BlockNumber{UINT32_MAX}});
  if (last == pages_.begin()) return on_disk;
  const PageId& id = (--last)->first;
  return id.relation == relation && id.fork == fork ? std::max(on_disk, id.block + 1) : on_disk;
}

const PageModel* Replay::Find(const PageId& id) const {
  const auto found = pages_.find(id);
  if (found == pages_.end()) return WasTruncated(id) ? &new_page_ : nullptr;
  if (const std::optional<Violation>& problem = found->second.problem) throw Violation(*problem);
  return &found->second.model;
}

}  // namespace unplug::oracle
