// What must hold for any bytes that COPY is given.
#pragma once

#include "engine/copy/copy_reader.h"
#include "engine/copy/copy_writer.h"

namespace unplug::fuzz {

// What a reading came to: its rows written out again, and its error if it had one.
struct CopyOutcome {
  std::string written;
  std::string error;

  friend bool operator==(const CopyOutcome&, const CopyOutcome&) = default;
};

inline engine::CopyOptions ForWriting(engine::CopyOptions options) {
  options.header = std::min(options.header, engine::CopyHeader::kPresent);
  options.default_marker.reset();
  return options;
}

inline CopyOutcome ReadAndWrite(std::string_view data, const engine::CopyOptions& options,
                                size_t bytes_per_read) {
  const engine::Schema schema = {{"a", format::ColumnType::kInt},
                                 {"b", format::ColumnType::kText},
                                 {"c", format::ColumnType::kBigint, false, "7"}};
  engine::MemoryInput input(data, bytes_per_read);
  engine::MemoryOutput output;
  engine::CopyWriter writer(output, ForWriting(options), schema);
  std::string error;
  try {
    for (engine::CopyReader reader(input, options, schema); reader.Next();)
      writer.Write(reader.row());
  } catch (const engine::Error& refusal) {
    error = refusal.what();
  }
  writer.Finish();
  return {output.text, error};
}

// Reads the bytes as COPY's input. The first byte chooses the dialect.
inline void CheckCopyInput(engine::CopyFormat format, format::Bytes bytes) {
  if (bytes.empty()) return;
  const auto has = [&](int bit) { return (bytes[0] >> bit & 1) != 0; };
  engine::CopyOptions options{.format = format};
  if (has(0)) options.columns = {"b"};
  if (format != engine::CopyFormat::kBinary) {
    if (has(1)) options.header = has(2) ? engine::CopyHeader::kMatch : engine::CopyHeader::kPresent;
    if (has(3)) options.delimiter = ";";
    if (has(4)) options.null = "N?";
    if (has(5)) options.default_marker = "\\D";
    if (has(6) && format == engine::CopyFormat::kCsv) options.escape = "\\";
  }
  const std::string_view data = format::AsText(bytes.subspan(1));
  const CopyOutcome whole = ReadAndWrite(data, options, SIZE_MAX);
  const bool error_says_where = whole.error.empty() || whole.error.starts_with("COPY ");
  ENGINE_ASSERT(error_says_where);
  const bool size_of_reads_makes_no_difference = ReadAndWrite(data, options, 1) == whole;
  ENGINE_ASSERT(size_of_reads_makes_no_difference);
  const bool written_rows_read_back =
      ReadAndWrite(whole.written, ForWriting(options), SIZE_MAX) == CopyOutcome{whole.written};
  ENGINE_ASSERT(written_rows_read_back);
}

}  // namespace unplug::fuzz
