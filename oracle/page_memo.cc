#include "oracle/page_memo.h"

namespace unplug::oracle {
namespace {

constexpr size_t kMaxPages = 1024;

Bytes PartOf(const PageBuffer& page, size_t block) {
  return Bytes(page).subspan(block * faults::kBlockBytes, faults::kBlockBytes);
}

bool Holds(DiskPage& page, const DataFiles::PageBlocks& blocks) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (page.blocks[i].Shares(blocks[i])) continue;
    if (AsText(blocks[i].bytes()) != AsText(PartOf(page.bytes, i))) return false;
    page.blocks[i] = blocks[i];
  }
  return true;
}

}  // namespace

const PageModel& DiskPage::Sound() const {
  if (problem) throw Violation(*problem);
  return model;
}

DiskPagePtr PageMemo::Read(const DataFiles& files, const PageId& id) {
  DataFiles::PageBlocks blocks = files.BlocksOf(id);
  const uint64_t place = (uint64_t{id.relation.salt} + Raw(id.fork)) << 32 | Raw(id.block);
  const uint64_t key = faults::Mix(place, Load<uint64_t>(blocks[0].bytes()));
  const auto known = pages_.find(key);
  if (known != pages_.end() && known->second->id == id && Holds(*known->second, blocks))
    return known->second;

  DiskPagePtr page = std::make_shared_for_overwrite<DiskPage>();
  page->id = id;
  for (size_t i = 0; i < blocks.size(); ++i)
    CopyInto(page->bytes, i * faults::kBlockBytes, blocks[i].bytes());
  page->blocks = std::move(blocks);
  try {
    page->model = PageModel::FromDisk(id, page->bytes);
  } catch (const Violation& violation) {
    // A torn page is seldom met again, and may have the header of a whole one.
    page->problem = violation;
    return page;
  }
  if (pages_.size() == kMaxPages) pages_.clear();
  return pages_[key] = std::move(page);
}

}  // namespace unplug::oracle
