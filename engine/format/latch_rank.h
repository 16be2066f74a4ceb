// The order in which a task may take the engine's latches.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace unplug::format {

// A task waits for a latch only if each latch that it holds has a lower rank. It may hold several
// pages. A latch that is only tried can be taken in any order.
enum class LatchRank : uint8_t {
  kStandby,
  kFenceTurnstile,
  kFence,
  kTruncation,
  kCheckpoint,
  kPage,
  kExtension,
  kWalWrite,
  kWalSegments,
  kWalAppend,
  kPhysicalLogWrite,
  kTransactions,
  kLeaf,
};

inline constexpr std::array<std::string_view, 13> kLatchRankNames = {
    "a standby's latch",
    "the fence's turnstile",
    "the fence",
    "the truncation latch",
    "the checkpoint latch",
    "a page's lock",
    "an extension latch",
    "the WAL's write latch",
    "the WAL's segment latch",
    "the WAL's append latch",
    "the physical log's write latch",
    "the transactions' latch",
    "a leaf latch"};

}  // namespace unplug::format
