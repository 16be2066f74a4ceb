// Integers with their highest byte first: in index keys, binary COPY data and the wire protocol.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace unplug::format {

// Reads a signed number of 1 to 8 bytes.
inline int64_t ReadBigEndian(std::string_view bytes) {
  uint64_t value = static_cast<uint8_t>(bytes[0]) >= 0x80 ? UINT64_MAX : 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(value);
}

inline void AppendBigEndian(std::string& out, int64_t value, size_t bytes) {
  while (bytes-- > 0) out += static_cast<char>(static_cast<uint64_t>(value) >> (8 * bytes));
}

}  // namespace unplug::format
