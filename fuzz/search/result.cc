#include "fuzz/search/result.h"

#include <fmt/core.h>

namespace unplug::fuzz {

uint64_t CountOf(const Counts& counts, std::string_view name) {
  const auto found = counts.find(std::string(name));
  return found == counts.end() ? 0 : found->second;
}

void Tally::Add(const Tally& other) {
  crash_states += other.crash_states;
  rejections += other.rejections;
  held_syncs += other.held_syncs;
  most_lives = std::max(most_lives, other.most_lives);
  for (Counts Tally::* group :
       {&Tally::faults, &Tally::lying_disk, &Tally::probes, &Tally::operations, &Tally::sync_sites,
        &Tally::branches, &Tally::recordings, &Tally::judgings, &Tally::microseconds}) {
    for (const auto& [name, count] : other.*group) (this->*group)[name] += count;
  }
}

void Tally::AddTime(const char* use, Seconds time) {
  microseconds[use] += std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

std::string Finding::expected() const {
  if (!failure.expected.empty()) return failure.expected;
  if (failure.kind == "deadlock") return "some task can run";
  if (failure.kind == "hang") return "the run ends";
  if (failure.kind == "nondeterminism") return "a run repeats itself";
  if (failure.kind == "sanitizer") return "no sanitizer report, and no fatal signal";
  return "no check fails";
}

std::string IdOf(const faults::Failure& failure) {
  std::string cause = failure.cause;
  std::erase_if(cause, [](char c) { return c >= '0' && c <= '9'; });
  return fmt::format("{}-{:012x}", failure.kind, faults::Hash(cause) >> 16);
}

}  // namespace unplug::fuzz
