#include "fuzz/targets/program/archive_text.h"

#include <boost/beast/core/detail/base64.hpp>
#include <sstream>

#include "faults/descriptor.h"

namespace unplug::fuzz {

namespace base64 = boost::beast::detail::base64;

std::string EncodeArchive(int file) {
  constexpr size_t kBytesPerLine = 3072;
  std::string text;
  std::array<uint8_t, kBytesPerLine> bytes{};
  for (size_t offset = 0, count = 0; (count = faults::ReadAt(file, offset, bytes)) > 0;
       offset += count) {
    std::string line(base64::encoded_size(count), '\0');
    base64::encode(line.data(), bytes.data(), count);
    text += line + '\n';
  }
  return text;
}

void DecodeArchive(const std::string& text, int file) {
  std::istringstream lines(text);
  uint64_t offset = 0;
  for (std::string line; std::getline(lines, line);) {
    std::vector<uint8_t> bytes(line.size() + 3);
    bytes.resize(base64::decode(bytes.data(), line.data(), line.size()).first);
    faults::WriteAt(file, offset, bytes);
    offset += bytes.size();
  }
}

}  // namespace unplug::fuzz
