#pragma once

#include <functional>
#include <string>

#include "oracle/violation.h"

namespace unplug::testing {

// The invariant that fires in `check`, or "none".
inline std::string Fired(const std::function<void()>& check) {
  try {
    check();
  } catch (const oracle::Violation& violation) {
    return std::string(violation.kind());
  }
  return "none";
}

}  // namespace unplug::testing
