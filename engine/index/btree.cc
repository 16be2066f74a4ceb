// Searching a B-tree, and inserting into it.
#include "engine/index/btree.h"

#include <algorithm>

#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

// Where the right half starts. Keys that arrive in order leave the left half nearly full. The
// arriving entry counts for the half that will get it, or pages of few entries would split at each
// insertion, and the tree would grow a level each time.
size_t SplitPosition(const Env& env, const IndexPage& page, std::string_view arriving) {
  const size_t count = page.count();
  const bool appending = !page.has_right() && arriving > page.Key(count - 1);
  const bool lopsided = env.HasBug(Bug::kLopsidedSplits);
  size_t total = lopsided ? 0 : arriving.size();
  for (size_t i = 0; i < count; ++i) total += page.Entry(i).size();
  const size_t wanted = appending ? total * 9 / 10 : total / 2;
  const size_t place = page.LowerBound(arriving);
  size_t position = 1;
  for (size_t bytes = page.Entry(0).size(); position + 1 < count; ++position) {
    const size_t left = bytes + (place <= position ? arriving.size() : 0);
    const size_t size = page.Entry(position).size();
    if ((lopsided ? bytes + size : left + size / 2) > wanted) break;
    bytes += size;
  }
  return position;
}

// Whether the right half, with the arriving entry if it gets that, outweighs the left by no more
// than one entry. Otherwise rising keys would find it full again at once.
bool LeavesRoomOnTheRight(const IndexPage& page, size_t position, std::string_view arriving) {
  std::array<size_t, 2> halves{};
  halves.at(page.LowerBound(arriving) > position ? 1 : 0) = arriving.size();
  for (size_t i = 0; i < page.count(); ++i) halves.at(i < position ? 0 : 1) += page.Entry(i).size();
  return position + 1 >= page.count() || halves[1] <= halves[0] + page.Entry(position).size();
}

}  // namespace

PageBuffer Btree::EmptyRoot() {
  PageBuffer page{};
  IndexPage(page).Fill({}, {}, {});
  return page;
}

void Btree::Edit(PageChange& change, const Pin& pin, IndexEdit edit, Bytes data) {
  ByteBuffer& logged = change.Add(pin);
  Append(logged, BytesOf(edit));
  Append(logged, data);
  const bool applied = IndexPage(pin.page()).Apply(logged);
  ENGINE_ASSERT(applied);
}

void Btree::SetHeader(PageChange& change, const Pin& pin, const IndexHeader& header) {
  Edit(change, pin, {IndexEdit::Kind::kSetHeader}, BytesOf(header));
}

bool Btree::Fits(const IndexPage& page, size_t entry_bytes) const {
  return page.count() < fanout_ && page.HasRoomFor(entry_bytes);
}

Pin Btree::Lock(BlockNumber block, LatchMode mode) const {
  ForkFile& file = relation_.main();
  if (block >= file.size()) throw file.Corruption(block, "is missing from its index");
  Pin pin = client_.Read(file, block);
  pin.Lock(mode);
  if (!IsIndexPage(pin.page())) throw pin.Corruption("is linked to, and is no index page");
  return pin;
}

void Btree::CountMove(uint64_t& moves, BlockNumber block) const {
  if (++moves > Raw(relation_.main().size()))
    throw relation_.main().Corruption(block, "lies on a cycle of links");
}

Pin Btree::Descend(std::string_view key, uint16_t level, LatchMode mode) const {
  BlockNumber block = kRootBlock;
  LatchMode next_mode = LatchMode::kShared;
  for (uint64_t moves = 0;;) {
    Pin pin = Lock(block, next_mode);
    const IndexPage page(pin.page());
    const IndexHeader header = page.header();
    if (header.level < level || (header.level > 0 && page.count() == 0))
      throw pin.Corruption("has no place in its index");
    if (!page.is_live() || (page.has_right() && key >= page.high_key())) {
      // It has split or gone since we read the link to it.
      env().Hit(Probe::kIndexMovedRight);
      CountMove(moves, block = header.right);
    } else if (header.level > level) {
      CountMove(moves, block = page.Child(page.ChildFor(key)));
      next_mode = header.level == level + 1 ? mode : LatchMode::kShared;
    } else if (next_mode == mode) {
      return pin;
    } else {
      next_mode = mode;
    }
  }
}

bool Btree::ReadLeaf(KeyRange& range, std::vector<RowId>& rows) const {
  const Pin leaf = Descend(range.low, 0, LatchMode::kShared);
  const IndexPage page(leaf.page());
  for (size_t position = page.LowerBound(range.low); position < page.count(); ++position) {
    if (range.EndsBefore(page.Key(position))) return false;
    rows.push_back(RowIdOf(page.Key(position)));
  }
  if (!page.has_right() || range.EndsBefore(page.high_key())) return false;
  range.low = page.high_key();
  return true;
}

void Btree::Insert(std::string_view key) const {
  // Each further round follows a split, ours or another client's.
  for (;;) {
    Pin leaf = Descend(key, 0, LatchMode::kExclusive);
    const IndexPage page(leaf.page());
    if (Fits(page, key.size())) {
      PageChange change = BeginChange(RecordType::kIndexInsert);
      Edit(change, leaf, {IndexEdit::Kind::kInsert, static_cast<uint16_t>(page.LowerBound(key))},
           AsBytes(key));
      change.Log();
      return;
    }
    const BlockNumber block = leaf.block();
    leaf.Release();
    Split(block, key);
  }
}

bool Btree::IsReusable(const Pin& pin) const {
  if (IsNewPage(pin.page())) return pin.block() != kRootBlock;
  // A search that read a link to it before it was deleted has a snapshot from before then.
  const IndexHeader header = IndexPage(pin.page()).header();
  return header.state == IndexState::kDeleted && header.deleted_before < transactions_.Horizon();
}

Pin Btree::TakeSpare() const {
  if (const std::optional<BlockNumber> block = free_space().Claim(kMaxKeyBytes)) {
    return client_.Read(relation_.main(), *block);
  }
  Pin pin = client_.ExtendBy(relation_.main(), 1).first;
  pin.Unlock();
  return pin;
}

// Recurses, through FinishSplit, once for each level.
void Btree::Split(BlockNumber block, std::string_view entry) const {
  std::vector<Pin> spares(block == kRootBlock ? 2 : 1);
  std::ranges::generate(spares, [&] { return TakeSpare(); });
  Pin pin = Lock(block, LatchMode::kExclusive);
  const IndexPage page(pin.page());
  // A page remembers one unfinished split. A second would make it forget the first.
  const bool unfinished =
      page.header().split_unfinished != 0 && !env().HasBug(Bug::kSplitNeverFinished);
  // The map is a hint, so a spare page may be in use, or be somebody else's spare too.
  const auto is_ours = [&](Pin& spare) {
    if (spare.TryLock(LatchMode::kExclusive) && IsReusable(spare)) return true;
    env().Hit(Probe::kIndexSpareTaken);
    spare.Release();
    return false;
  };
  // The root may have gone up a level, where the entry does not belong.
  const bool divides = page.is_live() && !Fits(page, entry.size()) && !unfinished &&
                       std::ranges::all_of(spares, is_ours);
  if (divides) Divide(pin, spares, entry);
  pin.Release();

  std::vector<BlockNumber> unused;
  for (const Pin& spare : spares) {
    if (spare && !divides) unused.push_back(spare.block());
  }
  spares.clear();
  for (const BlockNumber spare : unused) free_space().RecordRange(spare, 1, kPageBytes);
  if (divides && block != kRootBlock) FinishSplit(block);
  if (unfinished) AdoptSplit(block);
}

void Btree::Divide(const Pin& pin, const std::vector<Pin>& spares, std::string_view entry) const {
  PageBuffer copy;
  CopyInto(copy, 0, pin.page());
  const IndexPage old(copy);
  const IndexHeader header = old.header();
  const std::vector<std::string_view> entries = old.Entries();
  const size_t position = SplitPosition(env(), old, entry);
  ENGINE_ASSERT(LeavesRoomOnTheRight(old, position, entry));
  const std::string_view separator = old.Key(position);
  const bool is_root = pin.block() == kRootBlock;
  const Pin& left = is_root ? spares[1] : pin;
  const Pin& right = spares[0];
  env().Hit(is_root            ? Probe::kIndexRootSplit
            : header.level > 0 ? Probe::kIndexParentSplit
                               : Probe::kIndexSplit);
  for (const Pin& spare : spares) {
    if (IsNewPage(spare.page())) continue;
    env().Hit(Probe::kIndexPageReused);
    env().Report({.kind = EventKind::kIndexPageReused, .page = spare.buffer().page_id()});
  }

  PageChange change = BeginChange(RecordType::kIndexSplit);
  // Each page before the one that links to it, since a standby may fail between two, and read on.
  change.AddWhole(right);
  IndexPage(right.page())
      .Fill({.right = header.right, .level = header.level}, old.high_key(),
            std::span(entries).subspan(position));
  change.AddWhole(left);
  IndexPage(left.page())
      .Fill({.right = right.block(),
             .level = header.level,
             .split_unfinished = is_root ? uint8_t{0} : uint8_t{1}},
            separator, std::span(entries).first(position));
  if (is_root) {
    const std::string first = IndexPage::LinkTo("", left.block());
    const std::string second = IndexPage::LinkTo(separator, right.block());
    change.AddWhole(pin);
    IndexPage(pin.page())
        .Fill({.level = static_cast<uint16_t>(header.level + 1)}, {},
              std::array<std::string_view, 2>{first, second});
  }
  change.Log();
}

void Btree::AdoptSplit(BlockNumber block) const {
  if (env().HasBug(Bug::kSplitNeverFinished)) return;
  env().Hit(Probe::kIndexSplitAdopted);
  FinishSplit(block);
}

void Btree::FinishSplit(BlockNumber block) const {
  for (;;) {
    Pin child = Lock(block, LatchMode::kExclusive);
    const IndexPage page(child.page());
    IndexHeader header = page.header();
    if (std::exchange(header.split_unfinished, 0) == 0) return;
    const std::string link = IndexPage::LinkTo(page.high_key(), header.right);
    Pin parent = Descend(page.high_key(), header.level + 1, LatchMode::kExclusive);
    if (const IndexPage above(parent.page()); Fits(above, link.size())) {
      PageChange change = BeginChange(RecordType::kIndexLink);
      Edit(change, parent,
           {IndexEdit::Kind::kInsert, static_cast<uint16_t>(above.LowerBound(page.high_key()))},
           AsBytes(link));
      SetHeader(change, child, header);
      change.Log();
      return;
    }
    const BlockNumber full = parent.block();
    parent.Release();
    child.Release();
    Split(full, link);
  }
}

}  // namespace unplug::engine
