#include "faults/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace unplug::faults {

uint64_t Hash(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t Hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace unplug::faults
