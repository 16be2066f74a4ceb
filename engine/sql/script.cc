#include "engine/sql/script.h"

#include <algorithm>

#include "engine/copy/value_text.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n";

bool IsEndOfData(std::string_view line) {
  return line.substr(0, line.find_first_of("\r\n")) == "\\.";
}

uint64_t CountLineEnds(std::string_view text) {
  uint64_t count = std::ranges::count(text, '\n');
  for (size_t at = text.find('\r'); at != kNone; at = text.find('\r', at + 1)) {
    if (text.substr(at + 1, 1) != "\n") ++count;
  }
  return count;
}

// Where a statement starts, after any blank lines and comments.
size_t StartOf(std::string_view statement) {
  for (size_t at = statement.find_first_not_of(kSpace); at != kNone;
       at = statement.find_first_not_of(kSpace, at)) {
    const std::string_view opener = statement.substr(at, 2);
    if (opener != "--" && opener != "/*") return at;
    const size_t end =
        opener == "--" ? statement.find_first_of("\r\n", at) : statement.find("*/", at);
    if (end == kNone) return at;
    at = end + (opener == "--" ? 1 : 2);
  }
  return 0;
}

}  // namespace

class Script::Data final : public CopyInput {
 public:
  Data(Script& script, bool needs_end_marker)
      : script_(script), needs_end_marker_(needs_end_marker) {}

  size_t Read(MutableBytes into) override {
    if (rest_.empty() && !ended_) {
      rest_ = script_.ReadLine();
      ended_ = IsEndOfData(rest_);
      if (rest_.empty() && needs_end_marker_) {
        throw Error(
            ErrorCode::kBadCopyData,
            "in a script from a pipe the data follows its COPY, and must end with a line of \\.");
      }
    }
    const size_t count = ended_ ? 0 : MemoryInput(rest_).Read(into);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  Script& script_;
  const bool needs_end_marker_;
  std::string_view rest_;
  bool ended_ = false;
};

std::unique_ptr<CopyInput> Script::InlineData(bool needs_end_marker) {
  return std::make_unique<Data>(*this, needs_end_marker);
}

bool Script::SkipInlineData() {
  std::string_view line = ReadLine();
  while (!line.empty() && !IsEndOfData(line)) line = ReadLine();
  return !line.empty();
}

std::string_view Script::ReadLine() {
  size_t end = 0;
  for (; window_.Ensure(end + 1) && end <= kMaxStatementBytes; ++end) {
    const char c = window_.data()[end];
    if (c == '\n' || (c == '\r' && (!window_.Ensure(end + 2) || window_.data()[end + 1] != '\n')))
      break;
  }
  if (end > kMaxStatementBytes)
    throw Error(ErrorCode::kLimit, "a line is longer than 16 MiB; load data with COPY");
  std::string_view line = window_.data().substr(0, end + 1);
  window_.Consume(line.size());
  if (lines_read_++ > 0) return line;
  RefuseUtf16(line);
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

std::string Script::Take(size_t length) {
  std::string statement = unused_.substr(0, length);
  unused_.erase(0, length);
  scanned_ = 0;
  opener_.clear();
  statement_line_ =
      unused_line_ + CountLineEnds(std::string_view(statement).substr(0, StartOf(statement)));
  unused_line_ += CountLineEnds(statement);
  return statement;
}

std::optional<std::string> Script::NextStatement() {
  // Scanning a growing part of the text keeps a long line of many statements from costing its
  // length for each.
  constexpr size_t kFirstScanBytes = 256;
  for (bool may_end = true;;) {
    for (size_t bytes = kFirstScanBytes; may_end; bytes *= 4) {
      const size_t cut = unused_.find(';', scanned_ + bytes);
      const StatementEnd end = FindStatementEnd(
          opener_ + unused_.substr(scanned_, cut == kNone ? cut : cut + 1 - scanned_));
      if (end.length > 0) return Take(scanned_ + end.length - opener_.size());
      if (end.resume_at >= opener_.size()) {
        scanned_ += end.resume_at - opener_.size();
        opener_ = end.opener;
      }
      may_end = cut != kNone;
    }
    if (unused_.size() > kMaxStatementBytes) return Take(unused_.size());
    if (unused_.find_first_not_of(kSpace) == kNone) {
      unused_.clear();
      statement_line_ = unused_line_ = lines_read_ + 1;
    }
    const std::string_view line = ReadLine();
    if (line.empty()) return unused_.empty() ? std::nullopt : std::optional(Take(unused_.size()));
    unused_ += line;
    if (line.find('\0') != kNone) return Take(unused_.size());
    may_end = line.find(';') != kNone;
  }
}

}  // namespace unplug::engine
