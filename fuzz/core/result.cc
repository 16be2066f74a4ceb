#include "fuzz/core/result.h"

#include <fmt/core.h>

namespace unplug::fuzz {

void Tally::Add(const Tally& other) {
  crash_states += other.crash_states;
  for (Counts Tally::* group : {&Tally::faults, &Tally::lying_disk, &Tally::probes,
                                &Tally::operations, &Tally::sync_sites}) {
    for (const auto& [name, count] : other.*group) (this->*group)[name] += count;
  }
}

std::string Finding::id() const {
  return fmt::format("{}-{:04x}", failure.kind, faults::Hash(failure.cause) & 0xffff);
}

}  // namespace unplug::fuzz
