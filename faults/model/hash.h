// Hashes and random numbers that are the same on every machine and in every build.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace unplug::faults {

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

uint64_t Hash(Bytes bytes);
uint64_t Hash(std::string_view text);

// Folds `value` into `hash`. The order matters.
constexpr uint64_t Mix(uint64_t hash, uint64_t value) {
  uint64_t bits = std::rotl(hash, 23) * 0xff51afd7ed558ccd + value + 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// The standard library's distributions differ between vendors, so they are not used.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(Mix(0, seed)) {}

  uint64_t Next() { return Mix(seed_, ++count_); }
  // Returns a number from zero to just below `bound`. `bound` must be positive.
  uint64_t Below(uint64_t bound) { return Next() % bound; }
  uint64_t Between(uint64_t low, uint64_t high) { return low + Below(high - low + 1); }
  // Returns true once in so many times, and never for zero.
  bool OneIn(uint64_t odds) { return odds != 0 && Below(odds) == 0; }

  template <typename Container>
  const auto& Pick(const Container& items) {
    return items[Below(items.size())];
  }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (size_t size = items.size(); size > 1; --size)
      std::swap(items[size - 1], items[Below(size)]);
  }

 private:
  uint64_t seed_;
  uint64_t count_ = 0;
};

}  // namespace unplug::faults
