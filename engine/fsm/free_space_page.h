// The max-tree inside one page of the free space map.
#pragma once

#include <optional>

#include "engine/env/env.h"
#include "engine/format/page.h"

namespace unplug::engine {

// A view of a locked page. Any bytes at all are acceptable, since the map has no checksum.
class FreeSpacePage {
 public:
  FreeSpacePage(MutableBytes page, uint32_t leaves) : page_(page), leaves_(leaves) {}

  uint8_t root() const { return Node(1); }
  uint8_t Get(uint32_t slot) const { return Node(leaves_ + slot); }

  // Whether a call through this view has changed the tree.
  bool changed() const { return changed_; }

  void Set(uint32_t slot, uint8_t value);
  // Recomputes the inner nodes from the leaves.
  void Rebuild();

  // Returns a slot of at least `value`: the first from the next-slot pointer on, going round. With
  // `advance` the next search starts after it, which spreads clients over pages.
  std::optional<uint32_t> Search(Env& env, uint8_t value, bool advance);

 private:
  uint8_t Node(uint32_t node) const { return page_[FreeSpaceNodeOffset(leaves_, node)]; }
  void SetNode(uint32_t node, uint8_t value);
  void Recompute(uint32_t node);
  std::optional<uint32_t> Descend(const Env& env, uint8_t value) const;

  MutableBytes page_;
  uint32_t leaves_;
  bool changed_ = false;
};

}  // namespace unplug::engine
