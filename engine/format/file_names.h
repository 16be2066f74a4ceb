// The names of the files in a data directory.
#pragma once

#include <fmt/compile.h>

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/format/ids.h"

namespace unplug::format {

inline constexpr const char* kControlFile = "unplug.control";
// Made first and renamed last, so it marks a creation that was interrupted.
inline constexpr const char* kNewControlFile = "unplug.control.new";
inline constexpr const char* kCommitLogFile = "commits";
inline constexpr const char* kWalDirectory = "wal";
inline constexpr const char* kNewWalSegment = "wal/new";
inline constexpr const char* kTableDirectory = "tables";
inline constexpr std::string_view kSortFilePrefix = "sort.";

inline constexpr std::string_view kPhysicalLogPrefix = "before.";
inline constexpr std::array<std::string_view, 4> kForkNames = {"main", "fsm", "vm", "init"};

struct SegmentName {
  uint32_t relation;
  Fork fork;
  uint32_t segment;
};

inline std::string SegmentPath(const SegmentName& name) {
  return fmt::format(FMT_COMPILE("{}/{}.{}.{}"), kTableDirectory, name.relation,
                     kForkNames.at(Raw(name.fork)), name.segment);
}

inline std::string InventoryPath(uint32_t number) { return fmt::format("inventory.{}", number); }

inline std::string WalSegmentPath(uint64_t segment) {
  return fmt::format(FMT_COMPILE("{}/{:016x}"), kWalDirectory, segment);
}

template <typename T>
std::optional<T> ParseNameNumber(std::string_view digits, int base) {
  T number = 0;
  const char* end = std::to_address(digits.end());
  const auto result = std::from_chars(std::to_address(digits.begin()), end, number, base);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

// Takes a name without its directory.
inline std::optional<uint64_t> ParseWalSegmentName(std::string_view name) {
  return name.size() == 16 ? ParseNameNumber<uint64_t>(name, 16) : std::nullopt;
}

// Takes a name without its directory.
inline std::optional<SegmentName> ParseSegmentName(std::string_view name) {
  const size_t first = name.find('.');
  const size_t last = name.rfind('.');
  if (first == last) return std::nullopt;
  const auto relation = ParseNameNumber<uint32_t>(name.substr(0, first), 10);
  const auto segment = ParseNameNumber<uint32_t>(name.substr(last + 1), 10);
  for (const Fork fork : kForks) {
    if (relation && segment && name.substr(first + 1, last - first - 1) == kForkNames[Raw(fork)]) {
      return SegmentName{*relation, fork, *segment};
    }
  }
  return std::nullopt;
}

// A generation of the physical log. Its file holds image records in the WAL's own encoding, from
// position 0 on. It counts for as long as the control file's redo point is not past its own.
struct PhysicalLogName {
  uint64_t number;
  Lsn redo;
  friend auto operator<=>(const PhysicalLogName&, const PhysicalLogName&) = default;
};

inline std::string PhysicalLogPath(const PhysicalLogName& name) {
  return fmt::format("{}{:x}.{:x}", kPhysicalLogPrefix, name.number, Raw(name.redo));
}

// Returns what the first record has for its predecessor's CRC.
constexpr uint32_t FirstLinkOf(const PhysicalLogName& name, uint32_t catalog_salt) {
  return static_cast<uint32_t>(catalog_salt + name.number + Raw(name.redo) * 31);
}

inline std::optional<PhysicalLogName> ParsePhysicalLogName(std::string_view name) {
  if (!name.starts_with(kPhysicalLogPrefix)) return std::nullopt;
  name.remove_prefix(kPhysicalLogPrefix.size());
  const size_t dot = name.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto number = ParseNameNumber<uint64_t>(name.substr(0, dot), 16);
  const auto redo = ParseNameNumber<uint64_t>(name.substr(dot + 1), 16);
  return number && redo ? std::optional(PhysicalLogName{*number, Lsn{*redo}}) : std::nullopt;
}

}  // namespace unplug::format
