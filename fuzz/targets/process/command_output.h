// What one command of a job prints.
#pragma once

#include <memory>

#include "faults/system/output_capture.h"
#include "fuzz/targets/process/job.h"

namespace unplug::fuzz {

// Of the output, and of the errors, unless a job keeps all.
inline constexpr size_t kOutputBytesKept = size_t{64} * 1024;

// A copy has the same pipes, and goes on from what has been read so far.
class CommandOutput {
 public:
  // `owner` may open the pipes again.
  CommandOutput(std::optional<uid_t> owner, bool keeps_all);

  const faults::OutputCapture& output() const { return *output_pipe_; }
  const faults::OutputCapture& errors() const { return *errors_pipe_; }
  // Reads a piece from each pipe, and does not wait. Returns whether there was any.
  bool Read();
  size_t lines() const { return lines_; }
  // Gives the result the texts, and a hash of the output that does not depend on its pieces.
  void Finish(JobResult& result);

 private:
  void AddErrors(std::string_view text);
  void AddOutput(std::string_view text);

  std::shared_ptr<const faults::OutputCapture> output_pipe_;
  std::shared_ptr<const faults::OutputCapture> errors_pipe_;
  bool keeps_all_;
  std::string errors_;
  std::string output_;  // whole pieces
  std::string rest_;
  size_t lines_ = 0;
  uint64_t hash_ = 0;
};

}  // namespace unplug::fuzz
