// What one command of a job reads.
#pragma once

#include <string>

#include "faults/system/descriptor.h"

namespace unplug::fuzz {

// Returns a descriptor from which this text can be read.
faults::Descriptor OpenInput(const std::string& text);

// A file with the whole text, or a pipe for a command that takes turns; see Job.
class CommandInput {
 public:
  // The text outlives this object.
  CommandInput(const std::string& text, bool takes_turns)
      : text_(text), takes_turns_(takes_turns && !text.empty()) {}

  bool empty() const { return text_.empty(); }
  // Returns the descriptor for a command that starts cold.
  faults::Descriptor Open();
  // Has such a descriptor, which a frozen command has kept, give this text from now on.
  void Refill(const faults::Descriptor& input);
  // Gives the command what is due once it has printed so many lines.
  void Feed(size_t lines_printed);
  // Whether the command may have read a part of it from this descriptor.
  bool HasBeenRead(const faults::Descriptor& input) const;

 private:
  const std::string& text_;
  const bool takes_turns_;
  faults::Descriptor pipe_;  // its writing end
  size_t lines_fed_ = 0;
  size_t bytes_fed_ = 0;
};

}  // namespace unplug::fuzz
