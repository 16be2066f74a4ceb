// What the recorder has seen a program do.
#pragma once

#include <set>

#include "faults/injector.h"
#include "faults/journal.h"
#include "faults/process/stacks.h"

namespace unplug::faults {

// Where a journal entry comes from.
struct Origin {
  std::string_view call;
  StackId stack{};
  std::string program;
  std::string file;        // the path of the entry's inode at the time
  bool exclusive = false;  // an open with O_EXCL
};

// The call of the promise that a successful exit makes. Other promises are lines.
inline constexpr std::string_view kExitCall = "exit";

// A call on the disk that an injection can make fail.
struct FallibleCall {
  Call kind{};
  StackId stack{};
  bool can_be_short = false;
};

// The call that one did.
struct Strike {
  Sequence next_entry = 0;
  Mishap mishap{};
  Origin origin;
};

struct Recording {
  Journal journal;                 // starts at entry 0, unless the recorder was given a start
  std::vector<Origin> origins;     // one for each entry
  std::shared_ptr<Stacks> stacks;  // null if none were taken

  std::set<std::string> files_outside;  // a few of those that were written
  std::set<std::string_view> refused_calls;
  bool writes_overlap_a_promise = false;
  bool killed_stragglers = false;
  uint64_t lines_passed_over = 0;  // as no promises
  bool ends_without_newline = false;
  std::vector<FallibleCall> fallible_calls;
  std::optional<Strike> strike;  // the first
  Image end;                     // what the directory holds
};

}  // namespace unplug::faults
