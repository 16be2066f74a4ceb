#include "engine/copy/copy_reader.h"

#include <algorithm>
#include <cctype>

#include "engine/copy/value_text.h"
#include "engine/format/big_endian.h"

namespace unplug::engine {
namespace {

bool EqualIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

int64_t BinaryInteger(std::string_view bytes, ColumnType type) {
  if (bytes.size() != (type == ColumnType::kInt ? sizeof(int32_t) : sizeof(int64_t))) {
    throw Error(ErrorCode::kBadBinaryValue, "a binary {} cannot have {} bytes", TypeName(type),
                bytes.size());
  }
  return ReadBigEndian(bytes);
}

size_t CountOutsideQuotes(std::string_view record, char wanted) {
  size_t count = 0;
  bool quoted = false;
  for (const char c : record) {
    if (c == '"') quoted = !quoted;
    if (c == wanted && !quoted) ++count;
  }
  return count;
}

// Always in quotes, since any word may be one of SQL's own.
std::string QuoteName(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

CopyReader::CopyReader(CopyInput& input, const CopyOptions& options, const Schema& schema,
                       bool lone_sign_is_zero)
    : schema_(schema),
      dialect_(options, schema),
      lone_sign_is_zero_(lone_sign_is_zero),
      reader_(options.format == CopyFormat::kBinary ? MakeBinaryReader(input, dialect_)
                                                    : MakeDelimitedReader(input, dialect_)) {
  for (const Column& column : schema) defaults_.push_back(DefaultOf(column));
  row_ = defaults_;
}

bool CopyReader::Next() {
  try {
    if (records_ == 0 && dialect_.header != CopyHeader::kNone) {
      if (!reader_->Next(fields_)) return false;
      ReadHeader();
    }
    ++records_;
    if (!reader_->Next(fields_)) return false;
    if (fields_.size() != dialect_.columns.size()) ThrowFieldCount();
    auto column = dialect_.columns.begin();
    for (const Field& field : fields_) Convert(field, *column++);
    converting_ = nullptr;
    return true;
  } catch (const Error& error) {
    throw AtLine(error);
  }
}

void CopyReader::ReadHeader() {
  // A title would be skipped in the header's place, and the header loaded as a row.
  const bool one_cell = std::all_of(fields_.begin() + 1, fields_.end(),
                                    [](const Field& field) { return field.data.empty(); });
  if (one_cell && dialect_.columns.size() > 1) {
    const std::string hint = DelimiterHint();
    throw Error(ErrorCode::kBadCopyData, "the header names one column, and {} are expected{}",
                dialect_.columns.size(),
                hint.empty() ? "; if this line is a title above the header, remove it" : hint);
  }
  if (fields_.size() == dialect_.columns.size()) RefuseOtherOrder();
  if (dialect_.header != CopyHeader::kMatch) return;
  if (fields_.size() != dialect_.columns.size()) ThrowFieldCount();
  for (size_t i = 0; i < fields_.size(); ++i) {
    const std::string& name = schema_[dialect_.columns[i]].name;
    if (fields_[i].data == name) continue;
    CheckUtf8(fields_[i].data);
    throw Error(ErrorCode::kBadCopyData, "field {} of the header is \"{}\", and \"{}\" is expected",
                i + 1, Excerpt(fields_[i].data), name);
  }
}

void CopyReader::RefuseOtherOrder() const {
  const auto names = [&](size_t field, size_t column) {
    std::string_view name = fields_[field].data;
    name.remove_prefix(std::min(name.size(), name.find_first_not_of(' ')));
    return EqualIgnoringCase(name.substr(0, name.find_last_not_of(' ') + 1), schema_[column].name);
  };
  // Each field that names the column of another changes places with that one, unless that is right.
  std::vector<size_t> order = dialect_.columns;
  size_t misplaced = 0;
  for (size_t field = 0; field < order.size(); ++field) {
    for (size_t other = 0; other < order.size() && !names(field, order[field]); ++other) {
      if (names(field, order[other]) && !names(other, order[other]))
        std::swap(order[field], order[other]);
    }
    if (order[field] != dialect_.columns[field] && names(field, order[field])) ++misplaced;
  }
  // One alone may be a header's own word for something else.
  if (misplaced < 2) return;
  std::string list;
  for (const size_t column : order)
    list += (list.empty() ? "" : ", ") + QuoteName(schema_[column].name);
  throw Error(ErrorCode::kBadCopyData,
              "the header has the columns in another order; to load them by their names, put ({}) "
              "after the table's name",
              list);
}

void CopyReader::ThrowFieldCount() const {
  const size_t expected = dialect_.columns.size();
  const std::string counts =
      fmt::format("({} of {} fields){}", fields_.size(), expected, LikelyCause());
  if (fields_.size() < expected) {
    throw Error(ErrorCode::kBadCopyData, "missing data for column \"{}\" {}",
                schema_[dialect_.columns[fields_.size()]].name, counts);
  }
  throw Error(ErrorCode::kBadCopyData, "extra data after the last column \"{}\" {}",
              schema_[dialect_.columns.back()].name, counts);
}

void CopyReader::Convert(const Field& field, size_t column) {
  converting_ = &schema_[column];
  const ColumnType type = converting_->type;
  // In place, since copying a value that was just built piece by piece stalls the processor.
  Value& value = row_[column];
  if (field.kind != Field::Kind::kData) {
    value = field.kind == Field::Kind::kNull ? Value() : defaults_[column];
  } else if (type == ColumnType::kText) {
    CheckUtf8(field.data);
    value.kind = Value::Kind::kText;
    value.text = {field.data.data(), field.data.size()};
  } else {
    value.integer = dialect_.format == CopyFormat::kBinary
                        ? BinaryInteger(field.data, type)
                        : ParseInteger(field.data, type, lone_sign_is_zero_);
    value.kind = Value::Kind::kInteger;
  }
}

bool CopyReader::FieldsAreColumnNames() const {
  return std::ranges::equal(fields_, dialect_.columns, [&](const Field& field, size_t column) {
    return EqualIgnoringCase(field.data, schema_[column].name);
  });
}

std::string CopyReader::DelimiterHint() const {
  for (const char other : {',', ';', '\t', '|'}) {
    const size_t count = CountOutsideQuotes(reader_->record(), other);
    if (other == dialect_.delimiter || count == 0 || count + 1 != dialect_.columns.size()) continue;
    if (other == ',' && dialect_.format == CopyFormat::kText)
      return "; the file looks like CSV, so try FORMAT csv";
    const std::string spelling = other == '\t' ? "E'\\t'" : fmt::format("'{}'", other);
    return fmt::format("; the file seems to use another delimiter, so try DELIMITER {}", spelling);
  }
  return "";
}

std::string CopyReader::LikelyCause() const {
  if (std::string hint = DelimiterHint(); !hint.empty()) return hint;
  if (fields_.size() == dialect_.columns.size() + 1 && fields_.back().data.empty())
    return "; the line ends with a delimiter";
  if (dialect_.format == CopyFormat::kText && reader_->record().starts_with('"'))
    return "; quoted fields need FORMAT csv";
  return records_ == 1 && dialect_.format != CopyFormat::kBinary ? LikelyCauseAtStart() : "";
}

std::string CopyReader::LikelyCauseAtStart() const {
  if (dialect_.header != CopyHeader::kNone) {
    return FieldsAreColumnNames()
               ? "; this line looks like the header, so remove the title above it"
               : "";
  }
  if (FieldsAreColumnNames()) return "; this line looks like a header, so add HEADER";
  const bool one_cell =
      std::ranges::count_if(fields_, [](const Field& field) { return !field.data.empty(); }) == 1;
  if (one_cell && dialect_.columns.size() > 1) return "; if this line is a title, remove it";
  const bool has_digit = reader_->record().find_first_of("0123456789") != std::string_view::npos;
  return has_digit ? "" : "; if this line is a header, add HEADER";
}

Error CopyReader::AtLine(const Error& error) const {
  const char* unit = dialect_.format == CopyFormat::kBinary ? "row" : "line";
  if (converting_ == nullptr)
    return {error.code(), "COPY {} {}: {}", unit, reader_->line(), error.what()};
  return {error.code(),
          "COPY {} {}, column \"{}\": {}{}",
          unit,
          reader_->line(),
          converting_->name,
          error.what(),
          error.code() == ErrorCode::kBadValue ? LikelyCause() : ""};
}

}  // namespace unplug::engine
