// One page of a B-tree.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/env/env.h"
#include "engine/format/bytes.h"
#include "engine/format/index_page.h"

namespace unplug::engine {

// A view of a locked page that is not new. What it returns points into the page.
class IndexPage {
 public:
  explicit IndexPage(MutableBytes page) : page_(page) {}

  IndexHeader header() const { return Load<IndexHeader>(page_, sizeof(PageHeader)); }
  bool is_live() const { return header().state == IndexState::kLive; }
  bool has_right() const { return header().right != kRootBlock; }
  std::string_view high_key() const { return Item(0); }
  size_t count() const;
  std::string_view Entry(size_t position) const { return Item(position + 1); }
  std::vector<std::string_view> Entries() const;
  std::string_view Key(size_t position) const;
  BlockNumber Child(size_t position) const;

  // Returns the position of the first key that is not less than this one.
  size_t LowerBound(std::string_view key) const;
  // Returns the position of the child that the key belongs under.
  size_t ChildFor(std::string_view key) const;
  bool HasRoomFor(size_t entry_bytes) const;

  // Replaces all but the LSN. The arguments may point into the page.
  void Fill(const IndexHeader& header, std::string_view high_key,
            std::span<const std::string_view> entries);
  // Applies a record's data. The client that writes the record and redo both come here. False if
  // the page is not in a state that the record could have been made for.
  bool Apply(Bytes data);

  static std::string LinkTo(std::string_view key, BlockNumber child);

 private:
  std::string_view Item(size_t index) const;
  bool Insert(size_t position, Bytes entry);
  bool Remove(Bytes positions);

  MutableBytes page_;
};

}  // namespace unplug::engine
