#include "engine/copy/copy_options.h"

#include <algorithm>

#include "engine/env/error.h"

namespace unplug::engine {
namespace {

void Require(bool condition, std::string_view rule) {
  if (!condition) throw Error(ErrorCode::kBadOption, "COPY {}", rule);
}

char OneCharacter(const std::optional<std::string>& option, char fallback, std::string_view name) {
  if (!option) return fallback;
  Require(option->size() == 1, fmt::format("{} must be a single one-byte character{}", name,
                                           *option == "\\t" ? "; for a tab write E'\\t'" : ""));
  Require(*option != "\n" && *option != "\r", fmt::format("{} cannot be a line end", name));
  return option->front();
}

void CheckMarker(const CopyDialect& dialect, const std::string& marker, std::string_view name) {
  std::string reserved = {'\n', '\r', dialect.delimiter};
  if (dialect.format == CopyFormat::kCsv) reserved += dialect.quote;
  Require(marker.find_first_of(reserved) == std::string::npos,
          fmt::format("{} must not contain a line end, the delimiter or the quote", name));
}

}  // namespace

CopyDialect::CopyDialect(const CopyOptions& options, const Schema& schema)
    : format(options.format),
      header(options.header),
      delimiter(
          OneCharacter(options.delimiter, format == CopyFormat::kCsv ? ',' : '\t', "DELIMITER")),
      quote(OneCharacter(options.quote, '"', "QUOTE")),
      escape(OneCharacter(options.escape, quote, "ESCAPE")),
      null(options.null.value_or(format == CopyFormat::kCsv ? "" : "\\N")),
      default_marker(options.default_marker),
      columns(ResolveColumns(schema, options.columns)) {
  Require(format == CopyFormat::kCsv || (!options.quote && !options.escape),
          "QUOTE and ESCAPE need FORMAT csv");
  if (format == CopyFormat::kBinary) {
    Require(!options.delimiter && !options.null && !default_marker && header == CopyHeader::kNone,
            "DELIMITER, NULL, DEFAULT and HEADER do not go with FORMAT binary");
  } else if (format == CopyFormat::kCsv) {
    Require(delimiter != quote, "DELIMITER and QUOTE must differ");
  } else {
    constexpr std::string_view kEscapeLetters = "\\.abcdefghijklmnopqrstuvwxyz0123456789";
    Require(
        kEscapeLetters.find(delimiter) == std::string_view::npos,
        "DELIMITER cannot be a backslash, a full stop, a small letter or a digit in FORMAT text");
  }
  CheckMarker(*this, null, "NULL");
  if (default_marker) CheckMarker(*this, *default_marker, "DEFAULT");
  Require(default_marker != null, "NULL and DEFAULT must differ");
}

size_t MemoryInput::Read(MutableBytes into) {
  const size_t count = std::min({into.size(), rest_.size(), bytes_per_read_});
  CopyInto(into, 0, AsBytes(rest_.substr(0, count)));
  rest_.remove_prefix(count);
  return count;
}

}  // namespace unplug::engine
