#include "fuzz/targets/process/command_output.h"

#include <algorithm>

namespace unplug::fuzz {
namespace {

void KeepAll(std::string& all, std::string_view text) {
  all += text.substr(0, kMaxBytesOfJob - all.size());
}

}  // namespace

CommandOutput::CommandOutput(std::optional<uid_t> owner, bool keeps_all)
    : output_pipe_(
          std::make_shared<faults::OutputCapture>(faults::OutputCapture::Kind::kPipe, owner)),
      errors_pipe_(
          std::make_shared<faults::OutputCapture>(faults::OutputCapture::Kind::kPipe, owner)),
      keeps_all_(keeps_all) {}

bool CommandOutput::Read() {
  const std::string printed = output().Read();
  const std::string complained = errors().Read();
  AddOutput(printed);
  AddErrors(complained);
  return !printed.empty() || !complained.empty();
}

void CommandOutput::AddErrors(std::string_view text) {
  if (keeps_all_) return KeepAll(errors_, text);
  errors_ += text;
  errors_.erase(0, errors_.size() - std::min(errors_.size(), kOutputBytesKept));
}

void CommandOutput::AddOutput(std::string_view text) {
  lines_ += std::ranges::count(text, '\n');
  rest_ += text;
  for (; rest_.size() >= kOutputBytesKept; rest_.erase(0, kOutputBytesKept)) {
    const std::string_view piece = std::string_view(rest_).substr(0, kOutputBytesKept);
    hash_ = faults::Mix(hash_, faults::Hash(piece));
    // The first piece stays, and the latest.
    if (!keeps_all_) output_.resize(std::min(output_.size(), kOutputBytesKept));
    KeepAll(output_, piece);
  }
}

void CommandOutput::Finish(JobResult& result) {
  result.errors = std::move(errors_);
  KeepAll(output_, rest_);
  result.output = std::move(output_);
  result.output_hash = faults::Mix(hash_, faults::Hash(rest_));
}

}  // namespace unplug::fuzz
