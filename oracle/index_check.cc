#include "oracle/index_check.h"

#include <algorithm>

#include "engine/format/big_endian.h"
#include "oracle/violation.h"

namespace unplug::oracle {
namespace {

// The least key that a page may hold, and the page.
using Link = std::pair<std::string_view, BlockNumber>;

class TreeWalk {
 public:
  TreeWalk(const std::string& name, const std::vector<const PageModel*>& pages)
      : name_(name), pages_(pages), seen_(pages.size()) {}

  // The leaves' keys, in order.
  std::vector<std::string_view> Run() {
    if (pages_.empty() || !pages_[0]->index) throw Violation("index", "{} has no root", name_);
    std::vector<Link> links = {{"", kRootBlock}};
    for (int level = pages_[0]->index->level; level >= 0; --level) links = WalkLevel(level, links);
    for (size_t block = 0; block < pages_.size(); ++block) {
      if (!seen_[block] && pages_[block]->index &&
          pages_[block]->index->state != IndexState::kDeleted) {
        throw Violation("index", "nothing leads to block {} of {}, which is in use", block, name_);
      }
    }
    return std::move(keys_);
  }

 private:
  const PageModel& Visit(BlockNumber block, int level) {
    const PageModel* page = Raw(block) < pages_.size() ? pages_[Raw(block)] : nullptr;
    if (page == nullptr || !page->index || page->index->state == IndexState::kDeleted ||
        page->index->level != level || seen_[Raw(block)]) {
      throw Violation("index",
                      "a link in {} leads to block {}, which is deleted or belongs elsewhere",
                      name_, Raw(block));
    }
    seen_[Raw(block)] = true;
    return *page;
  }

  // Takes the links that the level above has to this one, and returns this one's own.
  std::vector<Link> WalkLevel(int level, const std::vector<Link>& from_above) {
    std::vector<Link> below;
    if (from_above.empty()) throw Violation("index", "a level of {} is empty", name_);
    size_t next_link = 0;
    std::string_view low;
    bool needs_link = true;
    for (BlockNumber block = from_above[0].second;;) {
      const PageModel& page = Visit(block, level);
      if (page.index->state == IndexState::kLive) {
        if (needs_link &&
            (next_link == from_above.size() || from_above[next_link++] != Link(low, block))) {
          throw Violation(
              "index",
              "block {} of {} lacks its link from above, and no split is marked as unfinished",
              Raw(block), name_);
        }
        CheckKeys(block, page, low, below);
        low = page.entries[0];
        needs_link = page.index->split_unfinished == 0;
      } else if (page.entries.size() > 1) {
        throw Violation("index", "block {} of {} is half dead, and has entries", Raw(block), name_);
      }
      block = page.index->right;
      if (block == kRootBlock) break;
    }
    if (next_link < from_above.size() || !needs_link || !low.empty()) {
      throw Violation("index", "level {} of {} ends too early", level, name_);
    }
    return below;
  }

  void CheckKeys(BlockNumber block, const PageModel& page, std::string_view low,
                 std::vector<Link>& below) {
    std::optional<std::string_view> previous;
    for (size_t i = 1; i < page.entries.size(); ++i) {
      std::string_view key = page.entries[i];
      if (page.index->level > 0) {
        key.remove_suffix(sizeof(BlockNumber));
        below.emplace_back(key, Load<BlockNumber>(AsBytes(page.entries[i]), key.size()));
      } else {
        keys_.push_back(key);
      }
      if (key < low || key <= previous ||
          (page.index->right != kRootBlock && key >= page.entries[0])) {
        throw Violation("index", "the keys in block {} of {} are out of order", Raw(block), name_);
      }
      previous = key;
    }
  }

  const std::string& name_;
  const std::vector<const PageModel*>& pages_;
  std::vector<bool> seen_;
  std::vector<std::string_view> keys_;
};

}  // namespace

void CheckIndex(const std::string& name, const std::vector<const PageModel*>& pages,
                const IndexedRows& rows) {
  size_t live = 0;
  std::optional<std::string_view> last_unique;
  for (const std::string_view entry : TreeWalk(name, pages).Run()) {
    const std::string_view key = entry.substr(0, entry.size() - kRowIdBytes);
    const auto block =
        static_cast<uint32_t>(ReadBigEndian(entry.substr(key.size(), sizeof(BlockNumber))));
    const auto slot =
        static_cast<uint16_t>(ReadBigEndian(entry.substr(key.size() + sizeof(BlockNumber))));
    const auto row = rows.find({BlockNumber{block}, slot});
    if (row == rows.end() || (row->second.key && *row->second.key != key)) {
      throw Violation(
          "index", "an entry of {} leads to slot {} of block {}, which is free or has another key",
          name, slot, block);
    }
    if (!row->second.live) continue;
    ++live;
    if (row->second.must_be_unique && std::exchange(last_unique, key) == key) {
      throw Violation("index", "two rows have the same key in the unique index {}", name);
    }
  }
  const size_t wanted =
      std::ranges::count_if(rows, [](const auto& row) { return row.second.live; });
  if (live != wanted)
    throw Violation("index", "{} has entries for {} of its table's {} rows", name, live, wanted);
}

}  // namespace unplug::oracle
