#include "fuzz/workload/copy_edits.h"

#include <fmt/format.h>

#include "engine/copy/value_text.h"

namespace unplug::fuzz {
namespace {

using engine::CopyFormat;
using engine::CopyHeader;
using namespace std::string_literals;

// What PostgreSQL refuses as an integer.
constexpr std::array kBadIntegers = {"+",           "-",
                                     " ",           "1.0",
                                     "1e3",         "1 000",
                                     "0x",          "1__0",
                                     "_1",          "1_",
                                     "--1",         "2147483648",
                                     "-2147483649", "0b2",
                                     "0o8",         "0xg",
                                     "0x@",         "0x`",
                                     "1/",          "1:",
                                     "0x80000000",  "99999999999999999999"};

// Too long a spelling of a character, half a pair, past the last character, or cut short.
constexpr std::array kBadUtf8 = {"caf\xe9",
                                 "\x80",
                                 "\xc0\x80",
                                 "\xc1\xbf",
                                 "\xe0\x9f\xbf",
                                 "\xed\xa0\x80",
                                 "\xed\xbf\xbf",
                                 "\xf0\x8f\xbf\xbf",
                                 "\xf4\x90\x80\x80",
                                 "\xf5\x80\x80\x80",
                                 "\xf8\x88\x80\x80\x80",
                                 "\xe2\x82",
                                 "\xe2\x82x"};

struct Flaw {
  std::string description;
  std::string bytes;
};

std::string Replace(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) c == from ? result += to : result += c;
  return result;
}

// A line with these values for the columns that are sent.
std::string Line(const engine::CopyDialect& dialect, const std::array<std::string, 3>& values) {
  std::string line;
  for (const size_t column : dialect.columns) line += values.at(column) + dialect.delimiter;
  line.back() = '\n';
  return line;
}

Flaw FlawedLine(const engine::CopyDialect& dialect, faults::Random& random) {
  if (dialect.columns.size() == 3 && random.OneIn(2)) {
    const std::string integer = random.Pick(kBadIntegers);
    return {fmt::format("\"{}\" as an integer", integer), Line(dialect, {"1", integer, "x"})};
  }
  if (dialect.columns.size() == 1)
    return {"no id", Line(dialect, {random.Pick(std::array{"", " ", "x"}), "", ""})};
  if (random.OneIn(3)) {
    // The reader looks at 16 bytes at a time.
    const std::string text = std::string(random.Below(34), 'x') + random.Pick(kBadUtf8);
    return {"malformed UTF-8", Line(dialect, {"1", "2", text})};
  }
  const std::string good = Line(dialect, {"1", "2", "x"});
  const std::string unclosed =
      dialect.format == CopyFormat::kCsv ? std::string(1, dialect.quote) : "x\\.";
  return random.Pick(std::vector<Flaw>{
      {"a title", "Monthly report\n"},
      {"a second header", Line(dialect, {"id", "n", "body"})},
      {"an extra field", Replace(good, '\n', {std::string{dialect.delimiter, '\n'}})},
      {"another delimiter",
       Replace(good, dialect.delimiter, dialect.delimiter == ',' ? "\t" : ",")},
      {"words for an integer", Line(dialect, {std::string(80, 'w'), "2", "x"})},
      {"a NULL id", Line(dialect, {dialect.null, "2", "x"})},
      {"a NUL byte", Line(dialect, {"1", "2", "a\0b"s})},
      {"a row longer than a page", Line(dialect, {"1", "2", std::string(kMaxBodyBytes + 1, 'x')})},
      {"a stray quote or end marker", Line(dialect, {"1", "2", unclosed})}});
}

Flaw FlawedBinary(const CopyData& data, size_t columns, faults::Random& random) {
  const std::string rows = data.bytes.substr(0, data.bytes.size() - sizeof(int16_t));
  const std::string count = {'\0', static_cast<char>(columns)};
  std::string flags = data.bytes;
  flags.at(engine::kBinarySignature.size()) = 1;
  std::string one_byte_fields = count;
  for (size_t i = 0; i < columns; ++i) one_byte_fields += "\0\0\0\1x"s;
  return random.Pick(std::vector<Flaw>{{"text for binary data", "1\t2\tx\n"},
                                       {"an unknown flag", flags},
                                       {"data after the end", data.bytes + "x"},
                                       {"a record that is cut off", rows + count},
                                       {"too many fields", rows + "\0\7"s},
                                       {"a negative length", rows + count + "\xff\xff\xff\xfe"},
                                       {"a huge length", rows + count + "\x7f\xff\xff\xff"},
                                       {"an integer of one byte", rows + one_byte_fields}});
}

std::string SpoilOptions(engine::CopyOptions& options, faults::Random& random) {
  if (random.OneIn(2)) {
    options.columns = {"id", random.OneIn(2) ? "id" : "nothing"};
    return "a wrong list of columns";
  }
  options.delimiter = random.OneIn(2) ? "\n" : "::";
  return "an impossible delimiter";
}

}  // namespace

void Resave(CopyData& data, faults::Random& random) {
  const CopyFormat format = data.options.format;
  if (format == CopyFormat::kBinary || data.bytes.empty()) return;
  const std::string line_end =
      random.Pick(std::array{"\r\n", "\r", data.options.columns.size() == 1 ? "\n" : "\n\n"});
  if (format == CopyFormat::kText) {
    // No line end is inside a field, and no Q is a part of an escape or a number.
    data.bytes =
        Replace(Replace(data.bytes, '\n', line_end), 'Q', random.OneIn(2) ? "\\121" : "\\x51");
    if (random.OneIn(4)) data.bytes += "\\.\nnot data";
  } else {
    data.bytes.replace(data.bytes.size() - 1, 1, random.OneIn(2) ? line_end : "");
  }
  if (random.OneIn(2)) data.bytes.insert(0, engine::kByteOrderMark);
}

void Spoil(CopyData& data, faults::Random& random) {
  const engine::CopyDialect dialect(data.options, GeneratedSchema());
  // A filter could pass over the row with the flaw.
  data.filter = nullptr;
  if (random.OneIn(16)) {
    data.flaw = SpoilOptions(data.options, random);
    return;
  }
  Flaw flaw;
  if (dialect.format == CopyFormat::kBinary) {
    flaw = FlawedBinary(data, dialect.columns.size(), random);
  } else if (random.OneIn(8)) {
    flaw =
        random.Pick(std::vector<Flaw>{{"a UTF-16 mark", "\xff\xfe"},
                                      {"a gzip mark", "\x1f\x8b"},
                                      {"a binary signature", std::string(engine::kBinarySignature)},
                                      {"a title on top", "Monthly report\n"}});
    flaw.bytes += data.bytes;
  } else if (dialect.header != CopyHeader::kNone && dialect.columns.size() > 1 && random.OneIn(4)) {
    flaw = {"a header in another order", Line(dialect, {"body", "n", "id"})};
  } else {
    flaw = FlawedLine(dialect, random);
    flaw.bytes.insert(0, data.bytes);
  }
  data.bytes = std::move(flaw.bytes);
  data.flaw = std::move(flaw.description);
}

}  // namespace unplug::fuzz
