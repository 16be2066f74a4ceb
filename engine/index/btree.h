// One client's handle on a B-tree. See README.md for the protocol.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/buffer/page_change.h"
#include "engine/index/index_page.h"
#include "engine/index/key.h"

namespace unplug::engine {

// Cheap to make. All but vacuum must hold a snapshot, which keeps deleted pages from being reused
// under them. No call may be made under a content lock, and none leaves a pin.
class Btree {
 public:
  // Opens the index. A page is full at `fanout` entries, if not sooner.
  Btree(BufferClient& client, Transactions& transactions, Relation& relation, uint32_t fanout)
      : client_(client), transactions_(transactions), relation_(relation), fanout_(fanout) {}

  static PageBuffer EmptyRoot();

  // Adds an entry. The key ends with its row's place.
  void Insert(std::string_view key) const;
  // Appends the rows in `range` that one leaf has, and moves its start past that leaf. Returns
  // whether there may be more.
  bool ReadLeaf(KeyRange& range, std::vector<RowId>& rows) const;
  // Removes the entries of dead rows, deletes empty leaves, and offers deleted pages for reuse.
  // Only one client at a time may do this.
  void Vacuum(const std::function<bool(RowId)>& is_dead) const;

 private:
  Env& env() const { return client_.env(); }
  FreeSpaceMap free_space() const { return {client_, relation_}; }
  PageChange BeginChange(RecordType type) const {
    return {client_.pool(), relation_.main(), type, kNoTxn};
  }
  static void Edit(PageChange& change, const Pin& pin, IndexEdit edit, Bytes data = {});
  static void SetHeader(PageChange& change, const Pin& pin, const IndexHeader& header);
  bool Fits(const IndexPage& page, size_t entry_bytes) const;

  Pin Lock(BlockNumber block, LatchMode mode) const;
  // Returns the live page of that level which the key belongs to.
  Pin Descend(std::string_view key, uint16_t level, LatchMode mode) const;
  void CountMove(uint64_t& moves, BlockNumber block) const;

  // Splits a page that has no room for this entry, unless that changes meanwhile.
  void Split(BlockNumber block, std::string_view entry) const;
  // Takes the locked page, and the one or two locked pages that are to become its halves.
  void Divide(const Pin& pin, const std::vector<Pin>& spares, std::string_view entry) const;
  // Gives the right sibling its link from above, if it lacks one.
  void FinishSplit(BlockNumber block) const;
  // Does the same for a split that is not our own.
  void AdoptSplit(BlockNumber block) const;
  Pin TakeSpare() const;
  bool IsReusable(const Pin& pin) const;

  // Returns the leaf's header afterwards.
  IndexHeader CleanLeaf(BlockNumber block, bool may_delete,
                        const std::function<bool(RowId)>& is_dead) const;
  void MakeHalfDead(const Pin& leaf) const;
  // Takes a leaf out of its level. `left` is a live leaf somewhere before it.
  void Unlink(BlockNumber left, BlockNumber block) const;
  void OfferFreePages() const;

  BufferClient& client_;
  Transactions& transactions_;
  Relation& relation_;
  const uint32_t fanout_;
};

}  // namespace unplug::engine
