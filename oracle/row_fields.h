// The oracle's own reading of a row's bytes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/format/tuple.h"
#include "oracle/contents.h"
#include "oracle/violation.h"

namespace unplug::oracle {

// One value of a row: an integer, a text, or with neither of them NULL.
struct Field {
  std::optional<int64_t> integer;
  std::optional<std::string_view> text;
};

// Splits a row into its values. The text then refers to `row`. False if it does not fit the
// columns.
bool SplitRow(const std::vector<ColumnType>& columns, Bytes row, std::vector<Field>& fields);
RowHash HashOf(const std::vector<Field>& fields);
// Returns the field as an index spells it in a key.
std::string KeyOf(const Field& field);

}  // namespace unplug::oracle
