// The layout of a tuple, and of the catalog's rows.
#pragma once

#include <array>
#include <cstddef>

#include "engine/format/ids.h"

namespace unplug::format {

// A tuple is this header and then the row: a bitmap with a set bit for each NULL, and the other
// values in column order. int takes 4 bytes, bigint 8, and text a uint16_t length and its bytes.
struct [[gnu::packed]] TupleHeader {
  TxnId xmin;     // the inserter
  TxnId xmax;     // the deleter, or none
  uint32_t cmin;  // their command numbers, which only they themselves look at
  uint32_t cmax;
  uint16_t flags;
};

// Hints repeat what the commit log says, and are not logged.
inline constexpr uint16_t kXminCommitted = 1;
inline constexpr uint16_t kXminAborted = 2;
inline constexpr uint16_t kXmaxCommitted = 4;
inline constexpr uint16_t kXmaxAborted = 8;
inline constexpr uint16_t kHintFlags = 15;
// Inserted by COPY FREEZE: visible to all who can see the table.
inline constexpr uint16_t kFrozen = 16;

inline constexpr size_t kMaxTupleBytes = 8160;
inline constexpr size_t kMaxRowBytes = kMaxTupleBytes - sizeof(TupleHeader);

enum class ColumnType : uint8_t { kInt = 1, kBigint = 2, kText = 3 };

// The catalog is a heap with one row for each column of each table, and one for each of its other
// properties.
inline constexpr uint32_t kCatalogNumber = 1;

enum CatalogField : uint8_t {
  kCatalogTable,
  kCatalogRelationNumber,
  kCatalogRelationSalt,
  kCatalogColumnCount,
  kCatalogPosition,
  kCatalogColumn,
  kCatalogType,
  kCatalogNotNull,
  kCatalogDefault,  // as text; NULL for none
};

// What a property's row has in place of a column's type. Bounds are keys, as an index spells them.
enum class CatalogProperty : uint8_t {
  kUnlogged = 16,
  kPartitionKey,  // position: the column
  kLowerBound,    // column: the parent's name; default: the least key that the partition takes
  kUpperBound,    // default: the least key above it
  // The relation is the index's. column: its name; default: a uint16_t for each of its columns.
  kIndex,
  kUniqueIndex,
  kPrimaryKey,
};
inline constexpr std::array kCatalogTypes = {
    ColumnType::kText, ColumnType::kBigint, ColumnType::kBigint, ColumnType::kInt, ColumnType::kInt,
    ColumnType::kText, ColumnType::kInt,    ColumnType::kInt,    ColumnType::kText};

}  // namespace unplug::format
