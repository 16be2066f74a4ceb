#include <algorithm>
#include <charconv>

#include "engine/copy/byte_masks.h"
#include "engine/copy/field_reader.h"
#include "engine/copy/value_text.h"
#include "engine/env/error.h"

namespace unplug::engine {
namespace {

bool IsOctal(char c) { return c >= '0' && c <= '7'; }

// Undoes the escape that follows a backslash at `raw[at - 1]`, and returns the place after it.
size_t Unescape(std::string_view raw, size_t at, std::string& out) {
  const auto digits = [&](size_t from, size_t most, int base) {
    unsigned value = 0;
    const char* start = raw.data() + from;
    const char* end =
        std::from_chars(start, raw.data() + std::min(from + most, raw.size()), value, base).ptr;
    return std::pair(static_cast<char>(value), from + (end - start));
  };
  const char c = raw[at];
  if (c == '.')
    throw Error(ErrorCode::kBadCopyData, "the end-of-copy marker \\. must be alone on its line");
  if (IsOctal(c) || c == 'x') {
    const auto [value, end] = c == 'x' ? digits(at + 1, 2, 16) : digits(at, 3, 8);
    out += c == 'x' && end == at + 1 ? c : value;
    return end;
  }
  const size_t letter = std::string_view("bfnrtv").find(c);
  out += letter == std::string_view::npos ? c : "\b\f\n\r\t\v"[letter];
  return at + 1;
}

// The delimiter, and then the bytes that end a record or keep it from being plain.
ByteSet StopsOf(const CopyDialect& dialect) {
  const bool csv = dialect.format == CopyFormat::kCsv;
  return {dialect.delimiter, '\n', '\r', csv ? dialect.quote : '\\', csv ? dialect.escape : '\\'};
}

class DelimitedReader final : public FieldReader {
 public:
  DelimitedReader(CopyInput& input, const CopyDialect& dialect)
      : FieldReader(input, dialect),
        csv_(dialect.format == CopyFormat::kCsv),
        stops_(StopsOf(dialect)) {
    const ByteSet stops = StopsOf(dialect);
    for (const char c : std::span(stops).subspan(1)) special_.at(static_cast<uint8_t>(c)) = true;
  }

  bool Next(std::vector<Field>& fields) override {
    if (!std::exchange(started_, true)) CheckStart();
    return TakePlainRecord(fields) || TakeAnyRecord(fields);
  }

 private:
  [[gnu::noinline]] bool TakeAnyRecord(std::vector<Field>& fields) {
    do {
      if (!ReadRecord() || (!csv_ && record_ == "\\.")) return false;
    } while (dialect_.columns.size() > 1 && IsBlank());

    fields.clear();
    // Decoding never lengthens a field, so views into this stay valid.
    decoded_.clear();
    decoded_.reserve(record_.size());
    for (size_t at = 0; at <= record_.size(); ++at) at = ReadField(at, fields.emplace_back());
    return true;
  }

  // The usual record: it lies in the window, has its fields, and has no quote or escape. For any
  // other, consumes nothing and returns false.
  bool TakePlainRecord(std::vector<Field>& fields) {
    SkipRestOfLineEnd();
    const std::string_view data = window_.data().substr(0, kMaxRecordInputBytes);
    fields.resize(dialect_.columns.size());
    const char delimiter = dialect_.delimiter;
    auto field = fields.begin();
    size_t start = 0;
    // One byte more, to see what follows a CR.
    for (size_t at = 0; at + 2 * kMaskBytes < data.size(); at += 2 * kMaskBytes) {
      // Two at once, so that a short record takes one turn, whatever its length.
      uint32_t mask = stops_.In(&data[at]) | stops_.In(&data[at + kMaskBytes]) << kMaskBytes;
      for (; mask != 0; mask &= mask - 1) {
        const size_t end = at + std::countr_zero(mask);
        const std::string_view written(&data[start], end - start);
        *field = {KindOf(written), written};
        start = end + 1;
        if (++field != fields.end()) {
          if (data[end] != delimiter) return false;
          continue;
        }
        if (data[end] == '\r') ++start;
        if (data[start - 1] != '\n') return false;
        line_ = next_line_++;
        record_offset_ = window_.offset();
        record_ = data.substr(0, end);
        window_.Consume(start);
        return true;
      }
    }
    return false;
  }

  // Markers count only as they were written, so a quoted or escaped one is data.
  Field::Kind KindOf(std::string_view written) const {
    // The first byte settles nearly all, and spares them a call.
    const auto is = [&](const std::string& marker) {
      return written.size() == marker.size() &&
             (written.empty() || (written[0] == marker[0] && written == marker));
    };
    if (dialect_.default_marker && is(*dialect_.default_marker)) return Field::Kind::kDefault;
    return is(dialect_.null) ? Field::Kind::kNull : Field::Kind::kData;
  }

  bool IsBlank() const {
    return std::ranges::all_of(
        record_, [&](char c) { return (c == ' ' || c == '\t') && c != dialect_.delimiter; });
  }

  [[gnu::noinline]] void CheckStart() {
    // No more than the shortest data has, which is an end marker with its line end.
    window_.Ensure(kByteOrderMark.size());
    // More only of what cannot be such data, so that the size of reads makes no difference.
    if (window_.data().find('\0') != std::string_view::npos) window_.Ensure(4);
    while (kBinarySignature.starts_with(window_.data()) && window_.ReadMore()) {
    }
    const std::string_view start = window_.data();
    if (start.starts_with(kByteOrderMark)) window_.Consume(kByteOrderMark.size());
    RefuseUtf16(start);
    if (start.starts_with("\x1f\x8b"))
      throw Error(ErrorCode::kBadCopyData, "the input is compressed; pipe it through zcat");
    if (start.starts_with(kBinarySignature)) {
      throw Error(ErrorCode::kBadCopyData, "the input is binary COPY data; add FORMAT binary");
    }
  }

  // Scans on from `at` for the end of the record. Stops early, on a byte that may escape the next,
  // if that one is not read yet.
  bool FindLineEnd(std::string_view data, size_t& at, bool& quoted) const {
    for (; at < data.size(); ++at) {
      const char c = data[at];
      if (!special_[static_cast<uint8_t>(c)]) continue;
      if (!quoted && (c == '\n' || c == '\r')) return true;
      if (csv_ ? quoted && c == dialect_.escape && c != dialect_.quote : c == '\\') {
        if (at + 1 == data.size()) return false;
        if (!csv_ || data[at + 1] == dialect_.quote || data[at + 1] == c) ++at;
      } else if (csv_ && c == dialect_.quote) {
        quoted = !quoted;
      }
    }
    return false;
  }

  void SkipRestOfLineEnd() {
    if (std::exchange(after_cr_, false) && window_.Ensure(1) && window_.data()[0] == '\n')
      window_.Consume(1);
  }

  bool ReadRecord() {
    SkipRestOfLineEnd();
    line_ = next_line_;
    record_offset_ = window_.offset();
    record_ = {};
    size_t length = 0;
    bool quoted = false;
    bool ended_by_line = true;
    while (!FindLineEnd(window_.data(), length, quoted) && length <= kMaxRecordInputBytes) {
      if (window_.ReadMore()) continue;
      length = window_.data().size();
      ended_by_line = false;
      break;
    }
    if (quoted) {
      throw Error(ErrorCode::kBadCopyData,
                  "unterminated CSV quoted field; a {} on this line is not closed{}",
                  dialect_.quote, ended_by_line ? " within 1 MiB" : "");
    }
    if (length > kMaxRecordInputBytes) {
      throw Error(ErrorCode::kLimit,
                  "the line is longer than 1 MiB, and the limit for a row is {} bytes",
                  kMaxRowBytes);
    }
    if (length == 0 && !ended_by_line) return false;
    record_ = window_.data().substr(0, length);
    after_cr_ = ended_by_line && window_.data()[length] == '\r';
    next_line_ += 1 + std::ranges::count(record_, after_cr_ ? '\r' : '\n');
    window_.Consume(length + (ended_by_line ? 1 : 0));
    return true;
  }

  // Returns the place of the delimiter after the field, or the record's size.
  size_t ReadField(size_t start, Field& field) {
    const char opener = csv_ ? dialect_.quote : '\\';
    size_t end = start;
    while (end < record_.size() && record_[end] != dialect_.delimiter && record_[end] != opener)
      ++end;
    field.data = record_.substr(start, end - start);
    if (end < record_.size() && record_[end] == opener) {
      const size_t decoded_start = decoded_.size();
      end = csv_ ? DecodeQuoted(start) : DecodeEscaped(start);
      field.data = std::string_view(decoded_).substr(decoded_start);
    }
    field.kind = KindOf(record_.substr(start, end - start));
    return end;
  }

  size_t DecodeEscaped(size_t at) {
    while (at < record_.size() && record_[at] != dialect_.delimiter) {
      const char c = record_[at++];
      if (c != '\\') {
        decoded_ += c;
      } else if (at < record_.size()) {
        at = Unescape(record_, at, decoded_);
      }
    }
    return at;
  }

  size_t DecodeQuoted(size_t at) {
    for (bool quoted = false; at < record_.size() && (quoted || record_[at] != dialect_.delimiter);
         ++at) {
      const char c = record_[at];
      const bool escapes = quoted && c == dialect_.escape && at + 1 < record_.size() &&
                           (record_[at + 1] == dialect_.quote || record_[at + 1] == c);
      if (escapes) {
        decoded_ += record_[++at];
      } else if (c == dialect_.quote) {
        quoted = !quoted;
      } else {
        decoded_ += c;
      }
    }
    return at;
  }

  const bool csv_;
  const Masks stops_;
  std::array<bool, 256> special_{};
  bool started_ = false;
  bool after_cr_ = false;
  uint64_t next_line_ = 1;
  std::string decoded_;
};

}  // namespace

std::unique_ptr<FieldReader> MakeDelimitedReader(CopyInput& input, const CopyDialect& dialect) {
  return std::make_unique<DelimitedReader>(input, dialect);
}

}  // namespace unplug::engine
