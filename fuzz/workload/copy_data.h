// The data of COPY operations: generated, or from the user's own file.
#pragma once

#include <optional>

#include "engine/copy/copy.h"
#include "fuzz/workload/rows.h"

namespace unplug::fuzz {

struct CopyData {
  engine::CopyOptions options;
  engine::RowFilter filter;
  std::string bytes;
  oracle::Rows rows;                // what the table gains
  std::optional<std::string> flaw;  // for which the COPY must fail
};

// Draws COPY options for a generated table.
engine::CopyOptions DrawCopyOptions(faults::Random& random);

// Returns rows for a generated table, in a random format and dialect, with integers in all their
// spellings.
CopyData GenerateCopyData(RowMaker& maker, faults::Random& random, uint32_t rows,
                          uint32_t max_text_bytes, bool needs_number = false);

class UserFile {
 public:
  static constexpr size_t kMaxBytes = size_t{64} << 20;
  static constexpr const char* kTable = "input";

  // Reads the rows once. Throws engine::Error if COPY would refuse the file, or if it has no rows.
  UserFile(std::string bytes, engine::Schema schema, engine::CopyOptions options);

  const engine::Schema& schema() const { return schema_; }

  // Returns the file's own bytes for up to `rows` rows in a row, and for no more than `max_bytes`,
  // between its header and its trailer.
  CopyData Take(RowMaker& maker, faults::Random& random, uint64_t rows, uint64_t max_bytes) const;

 private:
  std::string bytes_;
  engine::Schema schema_;
  engine::CopyOptions options_;
  oracle::Rows rows_;
  std::vector<uint64_t> offsets_;  // of each row, and of the end of the last
};

}  // namespace unplug::fuzz
