#include "engine/sql/script.h"

#include <algorithm>

#include "engine/copy/value_text.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {

bool IsEndOfData(std::string_view line) {
  return line == "\\." || line == "\\.\n" || line == "\\.\r\n" || line == "\\.\r";
}

class Script::Data final : public CopyInput {
 public:
  explicit Data(Script& script) : script_(script) {}

  size_t Read(MutableBytes into) override {
    if (rest_.empty() && !ended_) {
      rest_ = script_.ReadLine();
      ended_ = IsEndOfData(rest_);
    }
    const size_t count = ended_ ? 0 : MemoryInput(rest_).Read(into);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  Script& script_;
  std::string_view rest_;
  bool ended_ = false;
};

std::unique_ptr<CopyInput> Script::InlineData() { return std::make_unique<Data>(*this); }

std::string_view Script::ReadLine() {
  size_t end = window_.data().find('\n');
  while (end == std::string_view::npos) {
    const size_t searched = window_.data().size();
    if (searched > kMaxStatementBytes)
      throw Error(ErrorCode::kLimit, "a line is longer than 16 MiB; load data with COPY");
    if (!window_.ReadMore()) break;
    end = window_.data().find('\n', searched);
  }
  std::string_view line = window_.data().substr(0, end == std::string_view::npos ? end : end + 1);
  window_.Consume(line.size());
  if (lines_read_++ > 0) return line;
  if (LooksLikeUtf16(line))
    throw Error(ErrorCode::kBadEncoding,
                "the input looks like UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

std::string Script::Take(size_t length) {
  std::string statement = unused_.substr(0, length);
  unused_.erase(0, length);
  // Blank lines and line comments before the statement do not count as its start.
  size_t start = 0;
  while ((start = statement.find_first_not_of(" \t\r\n", start)) != std::string::npos &&
         statement.compare(start, 2, "--") == 0) {
    start = statement.find('\n', start);
  }
  statement_line_ =
      unused_line_ + std::ranges::count(std::string_view(statement).substr(0, start), '\n');
  unused_line_ += std::ranges::count(statement, '\n');
  return statement;
}

std::optional<std::string> Script::NextStatement() {
  // Scanning a growing start of the text keeps a long line of many statements from costing its
  // length for each.
  constexpr size_t kFirstScanBytes = 4096;
  for (bool may_end = true;;) {
    for (size_t bytes = kFirstScanBytes; may_end && unused_.find(';') != std::string::npos;
         bytes *= 4) {
      const size_t cut = unused_.find(';', bytes);
      const size_t length =
          FirstStatementLength(unused_.substr(0, cut == std::string::npos ? cut : cut + 1));
      if (length > 0) return Take(length);
      if (cut == std::string::npos) break;
    }
    if (unused_.size() > kMaxStatementBytes) return Take(unused_.size());
    if (unused_.find_first_not_of(" \t\r\n") == std::string::npos) {
      unused_.clear();
      statement_line_ = unused_line_ = lines_read_ + 1;
    }
    const std::string_view line = ReadLine();
    if (line.empty()) return unused_.empty() ? std::nullopt : std::optional(Take(unused_.size()));
    unused_ += line;
    if (line.find('\0') != std::string_view::npos) return Take(unused_.size());
    may_end = line.find(';') != std::string_view::npos;
  }
}

}  // namespace unplug::engine
