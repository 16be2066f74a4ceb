// Feeds the check a sound tree, with one thing broken in it.
#include "oracle/index_check.h"

#include <gtest/gtest.h>

#include "tests/support/violations.h"

namespace unplug::oracle {
namespace {

// Rows "a" to "d" lie in the slots 0 to 3 of block 0.
std::string EntryOf(char key, char slot) { return key + std::string(5, '\0') + slot; }

std::string LinkTo(const std::string& key, uint32_t child) {
  return key + std::string(AsText(BytesOf(BlockNumber{child})));
}

struct Page {
  std::optional<IndexHeader> index;
  std::vector<std::string> entries;
};

Page PageOf(IndexHeader header, std::vector<std::string> items) {
  return {header, std::move(items)};
}

class IndexCheck : public ::testing::Test {
 protected:
  IndexCheck() {
    for (uint16_t slot = 0; slot < 4; ++slot)
      rows_[{BlockNumber{0}, slot}] = {std::string(1, "abcd"[slot]), true, true};
  }

  std::string Judge() const {
    std::deque<PageModel> models;
    std::vector<const PageModel*> pages;
    pages.reserve(pages_.size());
    for (const Page& page : pages_) {
      pages.push_back(
          &models.emplace_back(PageModel{.lsn = Lsn{1},
                                         .index = page.index,
                                         .entries = {page.entries.begin(), page.entries.end()}}));
    }
    return testing::Fired([&] { CheckIndex("i", pages, rows_); });
  }
  IndexedRow& Row(uint16_t slot) { return rows_[{BlockNumber{0}, slot}]; }

  const std::string c_ = EntryOf('c', 2);
  std::vector<Page> pages_ = {
      PageOf({.level = 1}, {"", LinkTo("", 1), LinkTo(c_, 2)}),
      PageOf({.right = BlockNumber{2}}, {c_, EntryOf('a', 0), EntryOf('b', 1)}),
      PageOf({}, {"", c_, EntryOf('d', 3)})};
  IndexedRows rows_;
};

TEST_F(IndexCheck, ASoundTreePasses) { EXPECT_EQ(Judge(), "none"); }

TEST_F(IndexCheck, FiresForKeysOutOfOrder) {
  std::swap(pages_[1].entries[1], pages_[1].entries[2]);
  EXPECT_EQ(Judge(), "index");
}

TEST_F(IndexCheck, FiresForAKeyPastItsPagesBound) {
  pages_[1].entries.push_back(pages_[2].entries.back());
  pages_[2].entries.pop_back();
  EXPECT_EQ(Judge(), "index");
}

TEST_F(IndexCheck, FiresForAMissingParentLinkUnlessTheSplitIsMarked) {
  pages_[0].entries.pop_back();
  EXPECT_EQ(Judge(), "index");
  pages_[1].index = IndexHeader{.right = BlockNumber{2}, .split_unfinished = 1};
  EXPECT_EQ(Judge(), "none");
}

TEST_F(IndexCheck, FiresForALinkToADeletedPage) {
  pages_[2].index = IndexHeader{.state = IndexState::kDeleted};
  EXPECT_EQ(Judge(), "index");
}

TEST_F(IndexCheck, FiresForAPageThatNothingLeadsTo) {
  pages_.push_back(PageOf({}, {""}));
  EXPECT_EQ(Judge(), "index");
}

TEST_F(IndexCheck, FiresForALiveRowWithoutAnEntry) {
  pages_[2].entries.pop_back();
  EXPECT_EQ(Judge(), "index");
  Row(3).live = false;
  EXPECT_EQ(Judge(), "none");
}

TEST_F(IndexCheck, FiresForAnEntryWhoseSlotIsFreeOrHasAnotherKey) {
  Row(3).key = "e";
  EXPECT_EQ(Judge(), "index");
  rows_.erase({BlockNumber{0}, 3});
  EXPECT_EQ(Judge(), "index");
}

TEST_F(IndexCheck, FiresForTwoLiveRowsWithOneUniqueKey) {
  pages_[2].entries.back() = EntryOf('c', 3);
  Row(3).key = "c";
  EXPECT_EQ(Judge(), "index");
  Row(2).live = false;
  EXPECT_EQ(Judge(), "none");
}

}  // namespace
}  // namespace unplug::oracle
