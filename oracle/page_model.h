// A logged page as the oracle sees it: what it says, and not how its bytes are laid out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/format/index_page.h"
#include "engine/format/tuple.h"
#include "oracle/wal_decoder.h"

namespace unplug::oracle {

// Its spans point into the page or the records that it was made from. By default a new page.
struct PageModel {
  struct Item {
    enum class State : uint8_t { kUnused, kDead, kTuple };
    State state = State::kUnused;
    TupleHeader header{};
    Bytes row;
  };

  // Both throw bad-page for an unsound page; the first also checks its checksum.
  static PageModel FromDisk(const PageId& id, Bytes page);
  static PageModel FromImage(const PageId& id, Bytes image);

  // Applies the record to the page, by the oracle's own redo. False if the record cannot apply to
  // this page.
  bool Apply(const LogRecord& record, const LogRecord::Block& block);

  bool is_new() const { return lsn == Lsn{0}; }
  bool Bit(size_t bit) const {
    return bit / 8 < bits.size() && (bits[bit / 8] & 1U << bit % 8) != 0;
  }
  // Returns the longest tuple that would fit.
  size_t FreeBytes() const;

  // The first way in which the two differ, hints aside: what this one has, and what the other has.
  using Difference = std::optional<std::pair<std::string, std::string>>;
  Difference DifferenceFrom(const PageModel& other) const;

  Lsn lsn{};
  bool all_visible = false;
  std::vector<Item> items;  // of a heap page
  ByteBuffer bits;          // of a visibility page, without zero bytes at the end
  std::optional<IndexHeader> index;
  std::vector<std::string_view> entries;                   // of an index page: the high key first
  std::vector<std::shared_ptr<const std::string>> merged;  // the entries that redo has put together
};

}  // namespace unplug::oracle
