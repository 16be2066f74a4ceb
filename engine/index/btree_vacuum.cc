// Removing entries and pages from a B-tree.
#include "engine/index/btree.h"

namespace unplug::engine {

void Btree::Vacuum(const std::function<bool(RowId)>& is_dead) const {
  relation_.main().TrimFailedGrowth();
  // Entries only ever move right, so a walk along the links meets them all. The exception is a root
  // that splits before it is locked, and the walk then starts anew.
  std::optional<BlockNumber> left;
  BlockNumber block = Descend("", 0, LatchMode::kShared).block();
  for (uint64_t moves = 0;;) {
    const IndexHeader header = CleanLeaf(block, left.has_value(), is_dead);
    if (header.level > 0) {
      if (left) throw relation_.main().Corruption(block, "follows a leaf, and is none");
      block = Descend("", 0, LatchMode::kShared).block();
      continue;
    }
    if (header.state == IndexState::kLive) left = block;
    if (header.state == IndexState::kHalfDead && left) Unlink(*left, block);
    if (header.right == kRootBlock) break;
    CountMove(moves, block = header.right);
  }
  OfferFreePages();
}

IndexHeader Btree::CleanLeaf(BlockNumber block, bool may_delete,
                             const std::function<bool(RowId)>& is_dead) const {
  const Pin leaf = Lock(block, LatchMode::kExclusive);
  const IndexPage page(leaf.page());
  if (page.header().state == IndexState::kHalfDead) env().Hit(Probe::kIndexDeletionAdopted);
  if (page.header().level > 0 || !page.is_live()) return page.header();
  ByteBuffer positions;
  for (size_t position = 0; position < page.count(); ++position) {
    if (is_dead(RowIdOf(page.Key(position))))
      Append(positions, BytesOf(static_cast<uint16_t>(position)));
  }
  if (!positions.empty()) {
    PageChange change = BeginChange(RecordType::kIndexRemove);
    Edit(change, leaf, {IndexEdit::Kind::kRemove}, positions);
    change.Log();
  }
  if (may_delete && page.count() == 0 && page.has_right() && page.header().split_unfinished == 0)
    MakeHalfDead(leaf);
  return page.header();
}

void Btree::MakeHalfDead(const Pin& leaf) const {
  const IndexPage page(leaf.page());
  IndexHeader header = page.header();
  // Its keys go to its right sibling, which must have the next link in the same parent.
  const Pin parent = Descend(page.high_key(), 1, LatchMode::kExclusive);
  const IndexPage above(parent.page());
  const size_t next = above.ChildFor(page.high_key());
  if (next == 0 || above.Child(next) != header.right || above.Child(next - 1) != leaf.block())
    return;
  header.state = IndexState::kHalfDead;
  PageChange change = BeginChange(RecordType::kIndexHalfDead);
  Edit(change, parent, {IndexEdit::Kind::kMerge, static_cast<uint16_t>(next - 1)});
  SetHeader(change, leaf, header);
  change.Log();
}

void Btree::Unlink(BlockNumber left, BlockNumber block) const {
  Pin sibling = Lock(left, LatchMode::kExclusive);
  for (uint64_t moves = 0; (left = IndexPage(sibling.page()).header().right) != block;) {
    CountMove(moves, left);
    sibling.Release();
    sibling = Lock(left, LatchMode::kExclusive);
  }
  const Pin leaf = Lock(block, LatchMode::kExclusive);
  IndexHeader header = IndexPage(leaf.page()).header();
  IndexHeader sibling_header = IndexPage(sibling.page()).header();
  sibling_header.right = header.right;
  header.state = IndexState::kDeleted;
  header.deleted_before = transactions_.next_id();
  env().Report({.kind = EventKind::kIndexPageDeleted, .page = leaf.buffer().page_id()});

  PageChange change = BeginChange(RecordType::kIndexUnlink);
  // Once the page is reused, a link to it would lead anywhere, and in the end round in a circle.
  if (!env().HasBug(Bug::kDeletedLeafLinked)) SetHeader(change, sibling, sibling_header);
  SetHeader(change, leaf, header);
  change.Log();
  env().Hit(Probe::kIndexLeafDeleted);
}

void Btree::OfferFreePages() const {
  Ring ring(client_.pool(), IoContext::kVacuum);
  for (BlockNumber block{1}, end = relation_.main().size(); block < end; ++block) {
    Pin pin = client_.Read(relation_.main(), block, &ring);
    pin.Lock(LatchMode::kShared);
    const bool reusable = IsReusable(pin);
    const bool unfinished = !reusable && IndexPage(pin.page()).header().split_unfinished != 0;
    pin.Release();
    free_space().Record(block, reusable ? kPageBytes : 0);
    if (unfinished) AdoptSplit(block);
  }
  free_space().Propagate();
}

}  // namespace unplug::engine
