// Writes rows in one of COPY's formats.
#pragma once

#include "engine/copy/copy_options.h"

namespace unplug::engine {

// The output and the schema must outlive the writer.
class CopyWriter {
 public:
  CopyWriter(CopyOutput& output, const CopyOptions& options, const Schema& schema);

  // Takes all of the table's columns.
  void Write(const Row& row);
  void Finish();

 private:
  void WriteField(const Value& value, ColumnType type);
  void WriteEscaped(std::string_view text);
  void Escape(std::string_view text);
  void WriteQuoted(std::string_view text);

  CopyOutput& output_;
  const Schema& schema_;
  const CopyDialect dialect_;
  std::string buffer_;
  bool wrote_ = false;
};

}  // namespace unplug::engine
