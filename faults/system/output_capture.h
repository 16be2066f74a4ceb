// A terminal or a pipe that programs write to, and we read.
#pragma once

#include "faults/system/real_directory.h"

namespace unplug::faults {

class OutputCapture {
 public:
  enum class Kind : uint8_t { kTerminal, kPipe };

  // Makes a pipe or a terminal. A terminal is raw. `owner` may open it again, as through
  // /dev/stdout.
  explicit OutputCapture(Kind kind, std::optional<uid_t> owner = {});

  int writing_end() const { return writing_end_.get(); }
  int descriptor() const { return reading_end_.get(); }
  bool Is(const struct stat& status) const { return IdOf(status) == id_; }

  // Returns what has come since the last call, up to a limit. Does not wait.
  std::string Read() const;

 private:
  Descriptor reading_end_;
  Descriptor writing_end_;
  FileId id_;
};

// Returns the reading end, and the writing end.
std::pair<Descriptor, Descriptor> MakePipe();

// Adds to a text of which only the end is of interest.
void KeepTail(std::string& tail, std::string_view more);

}  // namespace unplug::faults
