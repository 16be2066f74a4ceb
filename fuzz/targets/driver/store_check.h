// Has the driver recover a state, read it and take new work, and reports the rows that it finds.
#pragma once

#include "fuzz/targets/driver/workspace.h"

namespace unplug::fuzz::driver {

struct StoreCheck {
  bool is_thorough = false;  // the new work includes each action
  bool on_plain_copy = false;
};

// Each failure's message starts with this, and a comma.
inline constexpr std::string_view kAfterCrash = "after a crash";

// What the driver has made of a state.
struct Recovered {
  std::optional<faults::Failure> failure;  // the store does not open, or does not work
  oracle::Values rows;
  oracle::Values rows_after_work;  // without what that has written
  bool has_broken_down = false;    // which is a finding even on a disk that lies
  std::string log;                 // all that the driver has complained of
};

// Has the driver open the state, read it, take new work and read it again. Throws ProtocolError if
// the driver has printed what is no answer, and yet has ended well.
Recovered Recover(Workspace& workspace, const faults::Image& state, StoreCheck check = {});
// Does that for files that have had no crash, which the words name, and returns their rows. Throws
// std::runtime_error if it fails.
oracle::Values RequireRecovery(Workspace& workspace, const faults::Image& state,
                               std::string_view words);

// Shows what Recover finds in the state, beside a `sound` one.
Demonstration DemonstrateRecovery(Workspace& workspace, const faults::Image& state,
                                  bool is_thorough, const faults::Image& sound);

}  // namespace unplug::fuzz::driver
