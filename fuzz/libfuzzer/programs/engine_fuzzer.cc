// Whole runs on the engine, under libFuzzer. UNPLUG_BUG may name a planted bug.
#include <cstdlib>

#include "fuzz/libfuzzer/guided.h"
#include "fuzz/targets/engine/settings.h"
#include "unplug/fuzzer.h"

namespace {

using namespace unplug::fuzz;  // NOLINT(google-build-using-namespace)

std::unique_ptr<Target> MakeTarget(const Settings& settings) {
  return std::make_unique<EngineTarget>(TargetFor(settings));
}

std::unique_ptr<GuidedFuzzer> MakeFuzzer(std::span<uint8_t> counters) {
  KeepFreedMemory();
  const char* bug = std::getenv("UNPLUG_BUG");
  return std::make_unique<GuidedFuzzer>(
      MakeTarget, Settings{{kBugSetting, bug == nullptr ? "" : bug}}, counters);
}

}  // namespace

// As in the command line's own workers.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() {
  return "quarantine_size_mb=32:malloc_context_size=12";
}

UNPLUG_FUZZ(MakeFuzzer);
