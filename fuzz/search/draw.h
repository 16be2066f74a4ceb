// Small draws for use inside rc::gen::exec.
#pragma once

#include <rapidcheck.h>

#include <bit>
#include <initializer_list>

namespace unplug::fuzz {

// Draws a number from `low` to `high`, both included.
inline uint32_t DrawBetween(uint32_t low, uint32_t high) {
  return static_cast<uint32_t>(
      *rc::gen::noShrink(rc::gen::inRange<uint64_t>(low, uint64_t{high} + 1)));
}

inline bool DrawOneIn(uint32_t odds) { return DrawBetween(1, odds) == 1; }

inline uint64_t DrawSeed() { return *rc::gen::noShrink(rc::gen::arbitrary<uint64_t>()); }

// Draws a number from `low` to `high`. Each order of magnitude is as likely as the next.
inline uint32_t DrawScaled(uint32_t low, uint32_t high) {
  const uint32_t bits = DrawBetween(0, static_cast<uint32_t>(std::bit_width(high - low)));
  return low +
         DrawBetween(0, std::min(high - low, static_cast<uint32_t>((uint64_t{1} << bits) - 1)));
}

template <typename T>
T DrawFrom(std::initializer_list<T> choices) {
  return std::data(choices)[DrawBetween(0, static_cast<uint32_t>(choices.size()) - 1)];
}

// Runs a function that makes draws.
template <typename Function>
auto DrawWithSeed(uint64_t seed, const Function& function) {
  return rc::gen::exec(function)(rc::Random(seed), rc::kNominalSize).value();
}

}  // namespace unplug::fuzz
