// Collects what traced programs look at in one directory.
#pragma once

#include <map>
#include <set>
#include <string>

#include "faults/process/looking_call.h"

namespace unplug::faults {

// The looks are at the directory as it was before the programs began. They may change it meanwhile:
// what they write is theirs, and what they move or link counts as seen whole.
class LookWatcher {
 public:
  // The same files can also be reached below `back_door`, in ways that are not followed.
  // `open_file` lies there and is none of them.
  LookWatcher(std::string directory, std::string back_door, std::string open_file)
      : directory_(std::move(directory)),
        back_door_(std::move(back_door)),
        open_file_(std::move(open_file)) {}

  // These two take each call of each task.
  void OnEntry(pid_t task, int64_t number, const LookingCall& call);
  void OnReturn(pid_t task, int64_t result);
  // Takes a look with an absolute path.
  void Add(Look look, bool has_no_name = false);

  // Returns the looks, with paths from the directory.
  const Looks& looks() const { return looks_; }
  // Returns words for why they may lack some, or an empty text.
  const std::string& gap() const { return gap_; }

 private:
  std::string directory_;
  std::string back_door_;
  std::string open_file_;
  Looks looks_ = {{".", Look::Kind::kName}};
  std::string gap_;
  std::map<pid_t, std::string> discarding_;  // by their calls in flight
  std::set<std::string, std::less<>> discarded_;
  std::map<std::string, pid_t> readers_;  // the first task to read each file at its position
};

}  // namespace unplug::faults
