// Checks of the tester's own invariants. They stay on in every build, since a bug here would
// otherwise become a wrong verdict.
#pragma once

#include <stdexcept>
#include <string>

// Throws std::logic_error, which no part of the search takes for a finding of the code under test.
#define UNPLUG_ASSERT(condition)                                                     \
  ((condition) ? void()                                                              \
               : throw std::logic_error("a bug in unplug itself, at " __FILE__ ":" + \
                                        std::to_string(__LINE__) + ": not " #condition))
