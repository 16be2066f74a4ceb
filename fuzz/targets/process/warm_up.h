// The first part of a command's run, up to its first touch of the state.
//
// That part is the same for every state, as long as all that it has looked at is: libraries, files
// of settings, and names that the state does not have.
#pragma once

#include <map>
#include <string>

#include "faults/process/looking_call.h"
#include "faults/system/command.h"

namespace unplug::fuzz {

class WarmUp {
 public:
  // `acks` is the path of the promises. If it `is_wary`, it ends before the first call that could
  // keep the command from being frozen, and not only at the first touch.
  WarmUp(const faults::ExecContext& exec_context, std::string acks, bool is_wary)
      : exec_context_(exec_context), acks_(std::move(acks)), is_wary_(is_wary) {}

  // Whether the warm-up must end before this call.
  bool EndsAt(const faults::LookingCall& call) const;
  // Takes any other call, before it is made.
  void Add(const faults::LookingCall& call);
  // Stops caring for a file and its directory. A runtime keeps its statistics in such a place.
  void Disregard(const std::string& file);

  // Returns a path that is not as it was when the command looked at it, or an empty text.
  std::string FirstChange() const;
  // Returns what it has looked at in the state, with absolute paths.
  const faults::Looks& looks() const { return looks_; }

 private:
  bool IsTop(const std::string& path) const {
    return path == exec_context_.directory || path == exec_context_.working_directory();
  }
  uint64_t DigestOf(const std::string& path, faults::Look::Kind kind) const;

  const faults::ExecContext& exec_context_;
  std::string acks_;
  bool is_wary_;
  std::map<std::pair<std::string, faults::Look::Kind>, uint64_t> digests_;
  faults::Looks looks_;
};

}  // namespace unplug::fuzz
