#include "engine/fsm/free_space_map.h"

#include <algorithm>

#include "engine/fsm/free_space_page.h"

namespace unplug::engine {
namespace {

constexpr uint32_t kRootLevel = kFreeSpaceLevels - 1;
// Each restart corrects one stale entry. Past this many visits, extending the heap is cheaper.
constexpr uint32_t kMaxSearchVisits = 96;

uint8_t StepsIn(size_t bytes) {
  return static_cast<uint8_t>(std::min<size_t>(bytes / kFreeSpaceStep, UINT8_MAX));
}

}  // namespace

FreeSpaceMap::FreeSpaceMap(BufferClient& client, Relation& relation)
    : client_(client),
      heap_(relation.main()),
      file_(relation.fork(Fork::kFreeSpace)),
      leaves_(client.pool().geometry().free_space_leaves) {}

uint64_t FreeSpaceMap::BlockOf(uint32_t leaves, Address address) {
  static_assert(kFreeSpaceLevels == 3);
  if (address.level == kRootLevel) return 0;
  if (address.level == 1) return 1 + address.index * (leaves + 1);
  return 2 + address.index / leaves * (leaves + 1) + address.index % leaves;
}

BlockNumber FreeSpaceMap::SizeFor(const Geometry& geometry, BlockNumber heap_blocks) {
  if (heap_blocks == BlockNumber{0}) return heap_blocks;
  const uint32_t leaves = geometry.free_space_leaves;
  return static_cast<BlockNumber>(BlockOf(leaves, {0, (Raw(heap_blocks) - 1) / leaves}) + 1);
}

bool FreeSpaceMap::Covers(BlockNumber block) const {
  return Raw(block) / leaves_ / leaves_ < leaves_;
}

template <typename Edit>
uint8_t FreeSpaceMap::EditPage(Address address, const Edit& edit) {
  // Map I/O under a heap page's lock would stall everyone who needs that page.
  ENGINE_ASSERT(client_.holdings().content_locks == 0);
  const auto block = static_cast<BlockNumber>(BlockOf(leaves_, address));
  client_.ExtendTo(file_, block + 1);
  Pin pin = client_.Read(file_, block);
  pin.Lock(LatchMode::kExclusive);
  FreeSpacePage page(pin.page(), leaves_);
  edit(page);
  if (page.changed()) pin.MarkDirty();
  return page.root();
}

uint8_t FreeSpaceMap::SetInParent(Address child, uint8_t value) {
  return EditPage({child.level + 1, child.index / leaves_}, [&](FreeSpacePage& page) {
    page.Set(static_cast<uint32_t>(child.index % leaves_), value);
  });
}

std::optional<BlockNumber> FreeSpaceMap::Find(size_t bytes, bool claim) {
  Env& env = client_.env();
  const uint8_t needed = StepsIn(bytes + kFreeSpaceStep - 1);
  std::optional<BlockNumber> found;
  Address address{kRootLevel, 0};
  uint32_t visits = 0;
  while (!found && visits < kMaxSearchVisits) {
    ++visits;
    std::optional<uint32_t> slot;
    const auto search = [&](FreeSpacePage& page) {
      slot = page.Search(env, needed, address.level == 0);
      if (!slot || address.level > 0) return;
      // A crash can keep the map's page and take the heap's extension, or undo a truncation here.
      const uint64_t block = address.index * leaves_ + *slot;
      const bool exists = block < Raw(heap_.size()) || env.HasBug(Bug::kFsmPastEnd);
      if (exists) found = static_cast<BlockNumber>(block);
      if (!exists) env.Hit(Probe::kFreeSpacePastEnd);
      if (!exists || claim) page.Set(*slot, 0);
    };
    const uint8_t most = Exists(address) ? EditPage(address, search) : 0;
    if (slot) {
      if (address.level > 0) address = {address.level - 1, address.index * leaves_ + *slot};
    } else if (address.level == kRootLevel) {
      break;
    } else {
      env.Hit(Probe::kFreeSpaceParentCorrected);
      SetInParent(address, most);
      address = {kRootLevel, 0};
    }
  }
  env.Report({.kind = EventKind::kFreeSpaceSearch, .count = visits});
  if (found) env.Report({.kind = EventKind::kFreeSpaceUsed, .page = heap_.PageAt(*found)});
  if (found && claim) env.Hit(Probe::kFreeSpaceClaimed);
  return found;
}

void FreeSpaceMap::Record(BlockNumber block, size_t free_bytes) {
  const Address address{0, Raw(block) / leaves_};
  const uint8_t value = StepsIn(free_bytes);
  if (!Covers(block) || (value == 0 && !Exists(address))) return;
  EditPage(address, [&](FreeSpacePage& page) { page.Set(Raw(block) % leaves_, value); });
}

void FreeSpaceMap::RecordRange(BlockNumber first, uint32_t count, size_t free_bytes) {
  const BlockNumber end = first + count;
  for (BlockNumber block = first; block < end && Covers(block);) {
    const Address address{0, Raw(block) / leaves_};
    const uint8_t most = EditPage(address, [&](FreeSpacePage& page) {
      for (; block < end && Raw(block) / leaves_ == address.index; ++block) {
        page.Set(Raw(block) % leaves_, StepsIn(free_bytes));
      }
    });
    SetInParent({1, address.index / leaves_}, SetInParent(address, most));
  }
}

// Recurses kFreeSpaceLevels deep.
uint8_t FreeSpaceMap::PropagateBelow(Address address) {
  std::vector<uint8_t> children;
  while (address.level > 0 && children.size() < leaves_) {
    const Address child{address.level - 1, address.index * leaves_ + children.size()};
    if (!Exists(child)) break;
    children.push_back(PropagateBelow(child));
  }
  return EditPage(address, [&](FreeSpacePage& page) {
    const uint64_t heap_blocks = Raw(heap_.size());
    for (uint32_t slot = 0; slot < leaves_; ++slot) {
      const bool keep = address.level == 0 && address.index * leaves_ + slot < heap_blocks;
      const uint8_t value = slot < children.size() ? children[slot] : 0;
      if (!keep && page.Get(slot) != value) page.Set(slot, value);
    }
    page.Rebuild();
  });
}

void FreeSpaceMap::Propagate() {
  if (Exists({kRootLevel, 0})) PropagateBelow({kRootLevel, 0});
}

}  // namespace unplug::engine
