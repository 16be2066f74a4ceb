// The numbers that name log positions, transactions, relations and pages.
#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace unplug::format {

// A byte position in the WAL. A page carries the position just after its last record.
enum class Lsn : uint64_t {};
// 64 bits wide, so that it never wraps. Zero means none.
enum class TxnId : uint64_t {};
enum class BlockNumber : uint32_t {};
enum class BufferId : uint32_t {};

template <typename T>
concept Counted = std::same_as<T, Lsn> || std::same_as<T, TxnId> || std::same_as<T, BlockNumber>;

template <typename T>
  requires std::is_enum_v<T>
constexpr std::underlying_type_t<T> Raw(T value) {
  return static_cast<std::underlying_type_t<T>>(value);
}

template <Counted T>
constexpr T operator+(T value, uint64_t distance) {
  return static_cast<T>(Raw(value) + distance);
}

template <Counted T>
constexpr T operator-(T value, uint64_t distance) {
  return static_cast<T>(Raw(value) - distance);
}

template <Counted T>
constexpr std::underlying_type_t<T> operator-(T later, T earlier) {
  return Raw(later) - Raw(earlier);
}

template <Counted T>
constexpr T& operator++(T& value) {
  return value = value + 1;
}

inline constexpr TxnId kNoTxn{0};
inline constexpr TxnId kFirstTxn{1};

// Only an unlogged relation has an init fork: the one page that it is reset to after a crash.
enum class Fork : uint8_t { kMain, kFreeSpace, kVisibility, kInit };
inline constexpr std::array kForks = {Fork::kMain, Fork::kFreeSpace, Fork::kVisibility,
                                      Fork::kInit};
inline constexpr std::array kDataForks = {Fork::kMain, Fork::kFreeSpace, Fork::kVisibility};

enum class Persistence : uint8_t {
  kLogged,
  kUnlogged,   // outlives a clean shutdown, and no crash
  kTemporary,  // belongs to one session
};

// The files of one table. A number is used again after a drop; the random salt, which every page
// checksum covers, tells the two tables apart.
struct RelationId {
  uint32_t number;
  uint32_t salt;
  friend auto operator<=>(const RelationId&, const RelationId&) = default;
};

struct PageId {
  RelationId relation;
  Fork fork;
  BlockNumber block;
  friend auto operator<=>(const PageId&, const PageId&) = default;
};

}  // namespace unplug::format
