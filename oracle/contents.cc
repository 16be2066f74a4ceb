#include "oracle/contents.h"

#include <algorithm>
#include <numeric>

namespace unplug::oracle {

uint64_t Digest(const Rows& rows) { return std::accumulate(rows.begin(), rows.end(), uint64_t{0}); }

uint64_t TableDigest(const std::string& name, uint64_t rows_digest) {
  return faults::Mix(faults::Hash(name), rows_digest);
}

uint64_t Digest(const Contents& contents) {
  uint64_t digest = 0;
  for (const auto& [name, rows] : contents) digest += TableDigest(name, Digest(rows));
  return digest;
}

Rows Without(Rows from, Rows other) {
  std::ranges::sort(from);
  std::ranges::sort(other);
  Rows rest;
  std::ranges::set_difference(from, other, std::back_inserter(rest));
  return rest;
}

}  // namespace unplug::oracle
