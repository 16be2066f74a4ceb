// What the recorder has seen a program do.
#pragma once

#include <chrono>
#include <set>

#include "faults/injector.h"
#include "faults/journal.h"
#include "faults/process/outside_files.h"
#include "faults/process/stacks.h"

namespace unplug::faults {

// Where a journal entry comes from.
struct Origin {
  std::string_view call;
  StackId stack{};
  std::string program;
  std::string file;        // the path of the entry's inode at the time
  bool exclusive = false;  // an open with O_EXCL
  pid_t task = 0;
  std::chrono::steady_clock::time_point time;  // at which the call began

  // Of a sync: the command was running, and another task could have gone on without waiting for it.
  bool can_be_outrun = false;
  // Of a promise: another task was at work on the files, both before it and after it.
  bool overlapped = false;
  // Of a promise: the sync that the recorder was holding back meanwhile, in words; or empty.
  std::string held_sync;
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
  // Puts a promise before the entry `at`, and renumbers those that follow.
  void InsertPromise(Sequence at, std::string words, Origin origin);

  Journal journal;                 // starts at entry 0, unless the recorder was given a start
  std::vector<Origin> origins;     // one for each entry
  std::shared_ptr<Stacks> stacks;  // null if none were taken
  std::vector<OutsideFiles::Left> files_outside;
  std::set<std::string_view> refused_calls;
  bool killed_stragglers = false;
  std::string killed_writer;       // the program of one of those that had work on the disk
  bool ran_out_of_space = false;   // a call on the disk got ENOSPC or EDQUOT from the kernel itself
  uint64_t lines_passed_over = 0;  // as no promises
  std::vector<FallibleCall> fallible_calls;
  std::optional<Strike> strike;  // the first
  Image end;                     // what the directory holds
};

}  // namespace unplug::faults
