// Cuts a stream of SQL into statements as it arrives.
#pragma once

#include <optional>
#include <string>

#include "engine/copy/input_window.h"

namespace unplug::engine {

// Never reads past the line that ends a statement, so it can follow a pipe or a terminal. Drops a
// byte-order mark.
class Script {
 public:
  explicit Script(CopyInput& input) : window_(input) {}

  // Returns the next statement. The last statement needs no semicolon.
  std::optional<std::string> NextStatement();
  // Returns the line on which that statement began, from 1.
  uint64_t line() const { return statement_line_; }
  // Returns how much of the input has been used.
  uint64_t offset() const { return window_.offset(); }

  // Returns the lines that follow, up to one that holds only \. as in a dump.
  std::unique_ptr<CopyInput> InlineData(bool needs_end_marker = false);
  // Reads past such a line. False if there is none.
  bool SkipInlineData();

 private:
  class Data;

  // Returns the next line, with its line end; empty at the end of the input. Valid until the next
  // call.
  std::string_view ReadLine();
  std::string Take(size_t length);

  InputWindow window_;
  std::string unused_;
  size_t scanned_ = 0;  // no statement ends before this place in it
  std::string opener_;  // of the comment or the quotation in which that place lies
  uint64_t lines_read_ = 0;
  uint64_t unused_line_ = 1;
  uint64_t statement_line_ = 1;
};

}  // namespace unplug::engine
