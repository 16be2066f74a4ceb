#include "fuzz/workload/copy_data.h"

#include <algorithm>

#include "engine/copy/value_text.h"
#include "fuzz/workload/copy_edits.h"

namespace unplug::fuzz {
namespace {

using engine::CopyFormat;
using engine::Value;

constexpr const char* kDefaultMarker = "DEFAULT!";

std::string Spell(int64_t value, faults::Random& random) {
  const char* sign = value < 0 ? "-" : random.Pick(std::array{"", "+"});
  const int64_t magnitude = std::abs(value);
  switch (random.Below(7)) {
    case 0:
      return fmt::format("{}0x{:X}", sign, magnitude);
    case 1:
      return fmt::format("{}0o{:o}", sign, magnitude);
    case 2:
      return fmt::format("{}0b_{:b}", sign, magnitude);
    case 3:
      return fmt::format("{}{}_{:03}", sign, magnitude / 1000, magnitude % 1000);
    case 4:
      return fmt::format(" {}00{} ", sign, magnitude);
    case 5:
      return fmt::format("{}0X{:x}", sign, magnitude);
    default:
      return fmt::format("{}{}", sign, magnitude);
  }
}

}  // namespace

engine::CopyOptions DrawCopyOptions(faults::Random& random) {
  engine::CopyOptions options;
  options.format =
      random.Pick(std::array{CopyFormat::kText, CopyFormat::kCsv, CopyFormat::kBinary});
  if (random.OneIn(4))
    options.columns = random.OneIn(2) ? std::vector<std::string>{"body", "id"}
                                      : std::vector<std::string>{"n", "body", "id"};
  if (options.format == CopyFormat::kBinary) return options;
  if (random.OneIn(3)) options.header = engine::CopyHeader::kPresent;
  if (random.OneIn(3)) options.delimiter = ";";
  if (random.OneIn(3)) options.null = "nil?";
  if (options.format == CopyFormat::kCsv && random.OneIn(3)) options.quote = "'";
  if (options.format == CopyFormat::kCsv && random.OneIn(3)) options.escape = "\\";
  return options;
}

CopyData GenerateCopyData(RowMaker& maker, faults::Random& random, uint32_t rows,
                          uint32_t max_text_bytes, bool needs_number) {
  const engine::Schema schema = GeneratedSchema();
  const Value default_n = engine::DefaultOf(schema[1]);
  CopyData data{DrawCopyOptions(random)};
  if (random.OneIn(12)) data.options.columns = {"id"};
  const size_t columns = data.options.columns.size();
  const bool sends_n = columns == 0 || columns == schema.size();
  const bool spells_n = sends_n && data.options.format != CopyFormat::kBinary;
  if (random.OneIn(6)) data.filter = [](const engine::Row& row) { return row[0].integer % 3 != 0; };

  engine::MemoryOutput output;
  engine::CopyWriter writer(output, data.options, schema);
  for (uint32_t i = 0; i < rows; ++i) {
    engine::Row row = maker.Make(random, 0, max_text_bytes, needs_number);
    std::string spelling;
    if (spells_n && !row[1].is_null() && random.OneIn(4))
      spelling = random.OneIn(8) ? kDefaultMarker : Spell(row[1].integer, random);
    if (!sends_n || spelling == kDefaultMarker) row[1] = default_n;
    if (columns == 1) row[kBodyColumn] = Value();
    if (!data.filter || data.filter(row)) data.rows.push_back(maker.Send(row));
    if (!spelling.empty()) row[1] = Value::Text(spelling);
    writer.Write(row);
  }
  writer.Finish();
  data.bytes = std::move(output.text);
  if (spells_n) data.options.default_marker = kDefaultMarker;
  if (data.options.header == engine::CopyHeader::kPresent && random.OneIn(2))
    data.options.header = engine::CopyHeader::kMatch;
  if (random.OneIn(5)) {
    Spoil(data, random);
  } else if (random.OneIn(4)) {
    Resave(data, random);
  }
  return data;
}

UserFile::UserFile(std::string bytes, engine::Schema schema, engine::CopyOptions options)
    : bytes_(std::move(bytes)), schema_(std::move(schema)), options_(std::move(options)) {
  // The run decides on this, since it needs a table that is new.
  options_.freeze = false;
  engine::CheckDefinition(kTable, schema_);
  engine::MemoryInput input(bytes_);
  engine::CopyReader reader(input, options_, schema_);
  for (engine::RowBatch batch; reader.Next(); batch.Clear()) {
    try {
      batch.Add(schema_, reader.row());
    } catch (const engine::Error& error) {
      throw reader.AtLine(error);
    }
    rows_.push_back(HashOf(reader.row()));
    offsets_.push_back(reader.row_offset());
  }
  offsets_.push_back(reader.row_offset());
  if (rows_.empty()) throw engine::Error(engine::ErrorCode::kBadCopyData, "it has no rows to load");
}

CopyData UserFile::Take(RowMaker& maker, faults::Random& random, uint64_t rows,
                        uint64_t max_bytes) const {
  rows = std::min<uint64_t>(rows, rows_.size());
  const size_t first = random.Below(rows_.size() - rows + 1);
  CopyData data{options_};
  size_t end = first;
  // Short rows take more room in a page than in the file.
  for (; end < first + rows &&
         offsets_[end + 1] - offsets_[first] + (end - first) * sizeof(format::TupleHeader) <=
             max_bytes;
       ++end) {
    maker.Send(data.rows.emplace_back(rows_[end]), end + 1);
  }
  data.bytes = bytes_.substr(0, offsets_.front()) +
               bytes_.substr(offsets_[first], offsets_[end] - offsets_[first]) +
               bytes_.substr(offsets_.back());
  return data;
}

}  // namespace unplug::fuzz
