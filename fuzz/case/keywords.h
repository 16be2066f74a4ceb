// The words of the case format, in the order of the enums that they stand for.
#pragma once

#include <array>
#include <string_view>

#include "faults/model/hash.h"

namespace unplug::fuzz::keywords {

template <size_t Count>
using Words = std::array<std::string_view, Count>;

inline constexpr std::string_view kMagic = "unplug-case";
inline constexpr Words<2> kStrategies = {"uniform", "priority"};
inline constexpr Words<8> kCalls = {"read", "write", "allocate", "truncate",
                                    "sync", "open",  "rename",   "remove"};
inline constexpr Words<9> kErrors = {"no-space",  "io-error",    "interrupted",
                                     "short",     "unsupported", "dropped",
                                     "disk-full", "bad-file",    "bad-byte"};
inline constexpr Words<3> kCrashes = {"power-loss", "kill", "kill-and-evict"};
inline constexpr Words<7> kFates = {"lost",    "torn",         "cut",  "zeroed",
                                    "garbage", "torn-and-cut", "stale"};
inline constexpr Words<6> kDamages = {"chop",        "flip-bit",    "scramble",
                                      "zero-sector", "tear-sector", "misplace"};

// Folds a line, without the white space around it, into the checksum that ends the file.
inline uint64_t Checksum(uint64_t so_far, std::string_view line) {
  return faults::Mix(so_far, faults::Hash(line));
}

}  // namespace unplug::fuzz::keywords
