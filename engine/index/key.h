// Values and rows' places as bytes that sort as they do.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/format/big_endian.h"
#include "engine/format/index_page.h"
#include "engine/heap/heap.h"
#include "engine/heap/row.h"

namespace unplug::engine {

// Appends the value in its form as a key. Text has no NUL, so one can end it.
inline void AppendKey(const Value& value, std::string& key, bool descending = false,
                      bool nulls_first = false) {
  key += value.is_null() == nulls_first ? '\0' : '\1';
  const size_t start = key.size();
  if (value.kind == Value::Kind::kInteger)
    AppendBigEndian(key, value.integer ^ INT64_MIN, sizeof(int64_t));
  if (value.kind == Value::Kind::kText) (key += value.text) += '\0';
  for (size_t i = start; descending && i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
}

inline std::string KeyOf(const Value& value) {
  std::string key;
  AppendKey(value, key);
  return key;
}

// Around all values, and below NULL.
inline constexpr std::string_view kLeastKey{"\0", 1};
inline constexpr std::string_view kGreatestKey{"\0\xff\xff\xff\xff\xff\xff\xff\xff\xff", 10};

// The keys that start with something from `low` to `high`, both included.
struct KeyRange {
  bool EndsBefore(std::string_view key) const { return key.substr(0, high.size()) > high; }

  std::string low{kLeastKey};
  std::string high{kGreatestKey};
};

inline std::string WithRowId(std::string key, RowId row) {
  AppendBigEndian(key, Raw(row.block), sizeof(BlockNumber));
  AppendBigEndian(key, row.slot, sizeof(Slot));
  return key;
}

inline RowId RowIdOf(std::string_view key) {
  const int64_t place = ReadBigEndian(key.substr(key.size() - kRowIdBytes));
  return {static_cast<BlockNumber>(static_cast<uint32_t>(place >> 16)), static_cast<Slot>(place)};
}

}  // namespace unplug::engine
