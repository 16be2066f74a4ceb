// Looks at sixteen bytes at once. A mask has a bit for each, the first byte lowest.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace unplug::engine {

inline constexpr size_t kMaskBytes = 16;
using ByteSet = std::array<char, 5>;

class ScalarMasks {
 public:
  explicit ScalarMasks(const ByteSet& set) : set_(set) {}

  // Returns which of the bytes are in the set.
  uint32_t In(const char* bytes) const {
    uint32_t mask = 0;
    for (size_t i = 0; i < kMaskBytes; ++i) {
      for (const char wanted : set_) mask |= (bytes[i] == wanted ? 1U : 0U) << i;
    }
    return mask;
  }
  // Returns which are from 1 to 127.
  static uint32_t PlainAscii(const char* bytes) {
    uint32_t mask = 0;
    for (size_t i = 0; i < kMaskBytes; ++i)
      mask |= (static_cast<int8_t>(bytes[i]) > 0 ? 1U : 0U) << i;
    return mask;
  }

 private:
  ByteSet set_;
};

#ifdef __SSE2__
// Every x86-64 processor has these instructions.
class Masks {
 public:
  explicit Masks(const ByteSet& set) {
    for (size_t i = 0; i < set.size(); ++i) repeated_[i].fill(set[i]);
  }

  uint32_t In(const char* bytes) const {
    __m128i found = _mm_setzero_si128();
    for (const auto& wanted : repeated_)
      found = _mm_or_si128(found, _mm_cmpeq_epi8(At(bytes), At(wanted.data())));
    return _mm_movemask_epi8(found);
  }
  static uint32_t PlainAscii(const char* bytes) {
    return _mm_movemask_epi8(_mm_cmpgt_epi8(At(bytes), _mm_setzero_si128()));
  }

 private:
  static __m128i At(const char* bytes) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  }

  std::array<std::array<char, kMaskBytes>, ByteSet().size()> repeated_;
};
#else
using Masks = ScalarMasks;
#endif

}  // namespace unplug::engine
