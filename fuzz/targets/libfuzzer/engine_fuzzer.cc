// Whole runs on the engine, under libFuzzer. UNPLUG_BUG may name an exhibit.
#include <array>
#include <cstdlib>

#include "fuzz/core/guided.h"
#include "fuzz/targets/engine/settings.h"

namespace {

using namespace unplug::fuzz;  // NOLINT(google-build-using-namespace)

// libFuzzer clears this section before each input, and reads it afterwards.
[[gnu::used, gnu::section("__libfuzzer_extra_counters"),
  gnu::aligned(8)]] std::array<uint8_t, 4096> counters;

GuidedFuzzer& Fuzzer() {
  const char* bug = std::getenv("UNPLUG_BUG");
  static GuidedFuzzer fuzzer(
      [](const Settings& settings) { return std::make_unique<EngineTarget>(TargetFor(settings)); },
      {{kBugSetting, bug == nullptr ? "" : bug}}, counters);
  return fuzzer;
}

}  // namespace

extern "C" {

// As in the command line's own workers.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
const char* __asan_default_options() { return "quarantine_size_mb=32:malloc_context_size=12"; }

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return Fuzzer().Test({data, size}) ? 0 : -1;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  return Fuzzer().Mutate({data, max_size}, size, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* out, size_t max_size, unsigned seed) {
  return Fuzzer().CrossOver({first, first_size}, {second, second_size}, {out, max_size}, seed);
}
}
