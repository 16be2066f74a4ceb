// Bounds-checked access to stored bytes. Stored structs are little-endian and have no padding.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <vector>

namespace unplug::format {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;
using ByteBuffer = std::vector<uint8_t>;

template <typename T>
concept Stored = std::has_unique_object_representations_v<T>;

// Throws for an access past the end. Readers validate lengths first, so an overrun here is a bug
// and not a sign of a damaged file.
[[noreturn, gnu::noinline]] inline void ThrowOverrun() {
  throw std::out_of_range("access past the end of a byte span");
}

template <typename Byte>
std::span<Byte> Slice(std::span<Byte> bytes, size_t offset, size_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset) ThrowOverrun();
  return bytes.subspan(offset, length);
}

template <Stored T>
T Load(Bytes bytes, size_t offset = 0) {
  T value;
  std::memcpy(&value, Slice(bytes, offset, sizeof(T)).data(), sizeof(T));
  return value;
}

template <Stored T>
void Store(MutableBytes bytes, size_t offset, const T& value) {
  std::memcpy(Slice(bytes, offset, sizeof(T)).data(), &value, sizeof(T));
}

inline void CopyInto(MutableBytes bytes, size_t offset, Bytes source) {
  if (!source.empty()) {
    std::memcpy(Slice(bytes, offset, source.size()).data(), source.data(), source.size());
  }
}

template <Stored T>
Bytes BytesOf(const T& value) {
  return {reinterpret_cast<const uint8_t*>(&value), sizeof(T)};
}

inline Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void Append(ByteBuffer& buffer, Bytes bytes) {
  buffer.insert(buffer.end(), bytes.begin(), bytes.end());
}

inline void Zero(MutableBytes bytes) {
  if (!bytes.empty()) std::memset(bytes.data(), 0, bytes.size());
}

inline bool IsAllZero(Bytes bytes) {
  return bytes.empty() ||
         (bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace unplug::format
