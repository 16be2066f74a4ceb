#include "fuzz/libfuzzer/programs/copy_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  unplug::fuzz::CheckCopyInput(unplug::engine::CopyFormat::kCsv, {data, size});
  return 0;
}
