// Who made the entries of a journal, and from where in the program.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>

#include "faults/model/entry.h"
#include "faults/model/injector.h"

namespace unplug::faults {

enum class StackId : uint32_t {};  // the default is an empty stack

struct Frame {
  std::string place;   // the function if it has a symbol, and otherwise the module and an offset
  std::string source;  // the file and line, if the module has them
};

// Where a journal entry comes from.
struct Origin {
  std::string_view call;
  StackId stack{};
  std::string program;     // or the name of a simulated task
  std::string file;        // the path of the entry's inode at the time
  bool exclusive = false;  // an open with O_EXCL
  pid_t task = 0;
  std::chrono::steady_clock::time_point time;  // at which the call began

  // The command was running, and another task could have gone on without waiting for this call. It
  // is known for each sync, and for the first call of each task.
  bool can_be_outrun = false;
  // If the recorder kept the task waiting before or after this call, the entry that was next then.
  Sequence stalled_at = kNever;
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
  bool needs_space = false;
};

// A call that an injection has made fail.
struct InjectionHit {
  Sequence next_entry = 0;
  InjectedError error{};
  Origin origin;
  Call call{};
  bool stops_within_block = false;  // of a short read
};

}  // namespace unplug::faults
