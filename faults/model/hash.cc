#include "faults/model/hash.h"

#include <xxhash.h>

// The same hash, with the widest vectors that the processor has. Null if the library lacks it.
extern "C" [[gnu::weak]] XXH64_hash_t XXH3_64bits_dispatch(const void* bytes, size_t length);

namespace unplug::faults {
namespace {

uint64_t Xxh3(const void* bytes, size_t length) {
  return &XXH3_64bits_dispatch != nullptr ? XXH3_64bits_dispatch(bytes, length)
                                          : XXH3_64bits(bytes, length);
}

}  // namespace

uint64_t Hash(Bytes bytes) { return Xxh3(bytes.data(), bytes.size()); }

uint64_t Hash(std::string_view text) { return Xxh3(text.data(), text.size()); }

}  // namespace unplug::faults
