// The engine and the oracle accept the same control files, and the engine's refusal names the file.
#include "engine/storage/checksum.h"
#include "engine/storage/control_file.h"
#include "fuzz/libfuzzer/programs/one_file.h"
#include "oracle/data_files.h"

namespace unplug::engine {
namespace {

void Check(DataDirectory& directory, const faults::Image& image) {
  const std::optional<Control> expected = oracle::ReadControl(image.FindFile(kControlFile));
  try {
    const Control control = LoadOrCreateControl(directory, {});
    ENGINE_ASSERT(expected && AsText(BytesOf(control)) == AsText(BytesOf(*expected)));
  } catch (const Error& error) {
    ENGINE_ASSERT(!expected &&
                  std::string_view(error.what()).find(kControlFile) != std::string::npos);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ByteBuffer bytes(data, data + size);
  fuzz::WithFile(kControlFile, bytes, Check);
  if (size < sizeof(Control)) return 0;
  // No mutation would find the right checksum.
  Store(bytes, offsetof(Control, crc),
        Crc32c(Bytes(bytes).first(sizeof(Control)).subspan(kControlCrcStart)));
  fuzz::WithFile(kControlFile, bytes, Check);
  return 0;
}

}  // namespace unplug::engine
