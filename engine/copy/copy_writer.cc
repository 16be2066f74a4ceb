#include "engine/copy/copy_writer.h"

#include "engine/copy/value_text.h"
#include "engine/env/error.h"
#include "engine/format/big_endian.h"

namespace unplug::engine {

CopyWriter::CopyWriter(CopyOutput& output, const CopyOptions& options, const Schema& schema)
    : output_(output), schema_(schema), dialect_(options, schema) {
  if (options.freeze || options.default_marker || options.header == CopyHeader::kMatch) {
    throw Error(ErrorCode::kBadOption, "FREEZE, DEFAULT and HEADER MATCH go only with COPY FROM");
  }
  if (dialect_.format == CopyFormat::kBinary) {
    buffer_ = kBinarySignature;
    buffer_.append(2 * sizeof(int32_t), '\0');
  } else if (dialect_.header == CopyHeader::kPresent) {
    Row names;
    for (const Column& column : schema) names.push_back(Value::Text(column.name));
    Write(names);
  }
}

void CopyWriter::Write(const Row& row) {
  const bool binary = dialect_.format == CopyFormat::kBinary;
  if (binary) AppendBigEndian(buffer_, std::ssize(dialect_.columns), sizeof(int16_t));
  for (const size_t column : dialect_.columns) {
    WriteField(row[column], schema_[column].type);
    if (!binary) buffer_ += dialect_.delimiter;
  }
  if (!binary) buffer_.back() = '\n';
  if (buffer_.size() < output_.gathers_bytes()) return;
  wrote_ = true;
  output_.Write(buffer_);
  buffer_.clear();
}

void CopyWriter::Finish() {
  if (dialect_.format == CopyFormat::kBinary) AppendBigEndian(buffer_, -1, sizeof(int16_t));
  output_.Write(buffer_);
  buffer_.clear();
}

void CopyWriter::WriteField(const Value& value, ColumnType type) {
  const bool integer = value.kind == Value::Kind::kInteger;
  if (dialect_.format == CopyFormat::kBinary) {
    const size_t integer_bytes = type == ColumnType::kInt ? sizeof(int32_t) : sizeof(int64_t);
    const auto length = static_cast<int64_t>(integer ? integer_bytes : value.text.size());
    AppendBigEndian(buffer_, value.is_null() ? -1 : length, sizeof(int32_t));
    if (integer) AppendBigEndian(buffer_, value.integer, integer_bytes);
    buffer_ += value.text;
  } else if (value.is_null()) {
    buffer_ += dialect_.null;
  } else {
    const std::string digits = integer ? std::to_string(value.integer) : std::string();
    const std::string_view text = integer ? digits : value.text;
    dialect_.format == CopyFormat::kCsv ? WriteQuoted(text) : WriteEscaped(text);
  }
}

void CopyWriter::WriteEscaped(std::string_view text) {
  const size_t start = buffer_.size();
  Escape(text);
  if (text.empty() || std::string_view(buffer_).substr(start) != dialect_.null) return;
  // It would be read back as NULL. Markers count only as they are written, so spell it another way.
  buffer_.resize(start);
  buffer_ += fmt::format("\\{:03o}", static_cast<uint8_t>(text[0]));
  Escape(text.substr(1));
}

void CopyWriter::Escape(std::string_view text) {
  // At the very start, a reader would drop this character as a byte-order mark.
  if (!wrote_ && buffer_.empty() && text.starts_with(kByteOrderMark)) buffer_ += '\\';
  for (const char c : text) {
    const size_t control =
        c >= ' ' ? std::string_view::npos : std::string_view("\b\f\n\r\t\v").find(c);
    if (control != std::string_view::npos || c == '\\' || c == dialect_.delimiter) buffer_ += '\\';
    buffer_ += control == std::string_view::npos ? c : "bfnrtv"[control];
  }
}

void CopyWriter::WriteQuoted(std::string_view text) {
  const std::array special = {dialect_.delimiter, dialect_.quote, '\n', '\r'};
  // A lone \. would end the data for psql, and for PostgreSQL before 18.
  const bool ambiguous = text == dialect_.null || (text == "\\." && dialect_.columns.size() == 1) ||
                         (!wrote_ && buffer_.empty() && text.starts_with(kByteOrderMark));
  if (!ambiguous &&
      text.find_first_of(special.data(), 0, special.size()) == std::string_view::npos) {
    buffer_ += text;
    return;
  }
  buffer_ += dialect_.quote;
  for (const char c : text) {
    if (c == dialect_.quote || c == dialect_.escape) buffer_ += dialect_.escape;
    buffer_ += c;
  }
  buffer_ += dialect_.quote;
}

}  // namespace unplug::engine
