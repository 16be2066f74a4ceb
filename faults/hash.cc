#include "faults/hash.h"

// The same hashes either way. With this header, the library picks the widest vectors at run time.
#ifdef UNPLUG_XXHASH_DISPATCHES
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

namespace unplug::faults {

uint64_t Hash(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t Hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace unplug::faults
