#include "engine/fsm/free_space_page.h"

#include <algorithm>
#include <bit>

#include "engine/env/error.h"

namespace unplug::engine {

void FreeSpacePage::SetNode(uint32_t node, uint8_t value) {
  changed_ |= Node(node) != value;
  page_[FreeSpaceNodeOffset(leaves_, node)] = value;
}

void FreeSpacePage::Recompute(uint32_t node) {
  SetNode(node, std::max(Node(2 * node), Node(2 * node + 1)));
}

void FreeSpacePage::Set(uint32_t slot, uint8_t value) {
  ENGINE_ASSERT(slot < leaves_);
  SetNode(leaves_ + slot, value);
  for (uint32_t node = (leaves_ + slot) / 2; node > 0; node /= 2) Recompute(node);
}

void FreeSpacePage::Rebuild() {
  for (uint32_t node = leaves_ - 1; node > 0; --node) Recompute(node);
}

// Needs a root of at least `value`. Returns nothing if the tree contradicts itself.
std::optional<uint32_t> FreeSpacePage::Descend(const Env& env, uint8_t value) const {
  uint32_t node = leaves_ + Load<uint32_t>(page_) % leaves_;
  while (Node(node) < value) {
    // One step right, going round at the end of the level, and one step up.
    const uint32_t right = std::has_single_bit(node + 1) ? (node + 1) / 2 : node + 1;
    node = right / 2;
  }
  while (node < leaves_) {
    node = Node(2 * node) >= value ? 2 * node : 2 * node + 1;
    // In a torn page a parent can promise more than either child has.
    if (Node(node) < value && !env.HasBug(Bug::kFsmWalksOffPage)) return std::nullopt;
  }
  return node - leaves_;
}

std::optional<uint32_t> FreeSpacePage::Search(Env& env, uint8_t value, bool advance) {
  if (root() < value) return std::nullopt;
  std::optional<uint32_t> slot = Descend(env, value);
  if (!slot) {
    env.Hit(Probe::kFreeSpacePageRepaired);
    Rebuild();
    if (root() < value) return std::nullopt;
    slot = Descend(env, value);
  }
  ENGINE_ASSERT(slot && Get(*slot) >= value);
  Store<uint32_t>(page_, 0, *slot + (advance ? 1 : 0));
  return slot;
}

}  // namespace unplug::engine
