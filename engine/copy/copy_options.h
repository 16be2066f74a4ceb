// What a COPY statement says about its data, and the streams that carry it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/heap/row.h"

namespace unplug::engine {

enum class CopyFormat : uint8_t { kText, kCsv, kBinary };
enum class CopyHeader : uint8_t { kNone, kPresent, kMatch };

// As written: what is unset takes its format's default.
struct CopyOptions {
  CopyFormat format = CopyFormat::kText;
  CopyHeader header = CopyHeader::kNone;
  std::optional<std::string> delimiter;
  std::optional<std::string> null;
  std::optional<std::string> quote;
  std::optional<std::string> escape;
  std::optional<std::string> default_marker;
  bool freeze = false;
  std::vector<std::string> columns;  // empty for all
};

// The options, checked and with the defaults filled in.
struct CopyDialect {
  // Throws for options that contradict each other or the schema.
  CopyDialect(const CopyOptions& options, const Schema& schema);

  CopyFormat format;
  CopyHeader header;
  char delimiter;
  char quote;
  char escape;
  std::string null;
  std::optional<std::string> default_marker;
  std::vector<size_t> columns;  // the schema's index for each field
};

inline constexpr std::string_view kBinarySignature{"PGCOPY\n\377\r\n\0", 11};

class CopyInput {
 public:
  virtual ~CopyInput() = default;
  // Reads some bytes. Zero only at the end.
  virtual size_t Read(MutableBytes into) = 0;
};

// Reads bytes that the caller keeps alive.
class MemoryInput final : public CopyInput {
 public:
  explicit MemoryInput(std::string_view data, size_t bytes_per_read = SIZE_MAX)
      : rest_(data), bytes_per_read_(bytes_per_read) {}
  size_t Read(MutableBytes into) override;

 private:
  std::string_view rest_;
  size_t bytes_per_read_;
};

class CopyOutput {
 public:
  virtual ~CopyOutput() = default;
  // Returns how many bytes of whole rows are gathered at a time.
  virtual size_t gathers_bytes() const { return size_t{64} * 1024; }
  virtual void Write(std::string_view data) = 0;
};

struct MemoryOutput final : CopyOutput {
  void Write(std::string_view data) override { text += data; }
  std::string text;
};

}  // namespace unplug::engine
