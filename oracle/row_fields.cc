#include "oracle/row_fields.h"

#include "engine/format/big_endian.h"

namespace unplug::oracle {

bool SplitRow(const std::vector<ColumnType>& columns, Bytes row, std::vector<Field>& fields) {
  fields.assign(columns.size(), {});
  size_t at = (columns.size() + 7) / 8;
  const auto take = [&](size_t bytes) { return (at += bytes) <= row.size(); };
  for (size_t i = 0; i < columns.size() && at <= row.size(); ++i) {
    const size_t start = at;
    if ((row[i / 8] & 1U << i % 8) != 0) continue;
    if (columns[i] == ColumnType::kInt && take(sizeof(int32_t)))
      fields[i].integer = Load<int32_t>(row, start);
    if (columns[i] == ColumnType::kBigint && take(sizeof(int64_t)))
      fields[i].integer = Load<int64_t>(row, start);
    if (columns[i] == ColumnType::kText && take(sizeof(uint16_t)) &&
        take(Load<uint16_t>(row, start))) {
      fields[i].text = AsText(row.first(at).subspan(start + sizeof(uint16_t)));
    }
  }
  return at == row.size();
}

RowHash HashOf(const std::vector<Field>& fields) {
  RowHasher hasher;
  for (const Field& field : fields) {
    if (field.integer) hasher.AddInteger(*field.integer);
    if (field.text) hasher.AddText(*field.text);
    if (!field.integer && !field.text) hasher.AddNull();
  }
  return hasher.hash();
}

std::string KeyOf(const Field& field) {
  if (field.text) return '\0' + std::string(*field.text) + '\0';
  std::string key(1, field.integer ? '\0' : '\1');
  if (field.integer)
    AppendBigEndian(
        key, static_cast<int64_t>(static_cast<uint64_t>(*field.integer) + (uint64_t{1} << 63)),
        sizeof(int64_t));
  return key;
}

}  // namespace unplug::oracle
