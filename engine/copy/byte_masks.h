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

struct ScalarMasks {
  // The bytes that are in the set.
  static uint32_t Among(const char* bytes, const ByteSet& set) {
    uint32_t mask = 0;
    for (size_t i = 0; i < kMaskBytes; ++i) {
      for (const char wanted : set) mask |= (bytes[i] == wanted ? 1U : 0U) << i;
    }
    return mask;
  }
  // Those from 1 to 127.
  static uint32_t PlainAscii(const char* bytes) {
    uint32_t mask = 0;
    for (size_t i = 0; i < kMaskBytes; ++i)
      mask |= (static_cast<int8_t>(bytes[i]) > 0 ? 1U : 0U) << i;
    return mask;
  }
};

#ifdef __SSE2__
// Every x86-64 processor has these instructions.
struct Masks {
  static uint32_t Among(const char* bytes, const ByteSet& set) {
    const __m128i all = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
    __m128i found = _mm_setzero_si128();
    for (const char wanted : set)
      found = _mm_or_si128(found, _mm_cmpeq_epi8(all, _mm_set1_epi8(wanted)));
    return _mm_movemask_epi8(found);
  }
  static uint32_t PlainAscii(const char* bytes) {
    const __m128i all = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
    return _mm_movemask_epi8(_mm_cmpgt_epi8(all, _mm_setzero_si128()));
  }
};
#else
using Masks = ScalarMasks;
#endif

}  // namespace unplug::engine
