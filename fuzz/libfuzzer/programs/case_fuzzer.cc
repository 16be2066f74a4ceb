// Any text is either refused as a case, or is one that can be written and read again unchanged.
#include "engine/env/error.h"
#include "engine/format/bytes.h"
#include "fuzz/case/case_file.h"
#include "fuzz/targets/engine/engine_target.h"

namespace unplug::fuzz {
namespace {

void Check(const std::string& text) {
  const EngineTarget target({});
  const std::vector<std::string> names = target.info().operations;
  Case parsed;
  try {
    parsed = ParseCase(text, names);
  } catch (const BadCase&) {
    return;
  }
  const std::string written = FormatCase(parsed, names);
  ENGINE_ASSERT(FormatCase(ParseCase(written, names), names) == written);
  try {
    target.Validate(parsed.run);
  } catch (const BadCase&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(format::AsText({data, size}));
  Check(text);
  // No mutation would find the right checksum.
  Check(text + "\nend edited");
  return 0;
}

}  // namespace unplug::fuzz
