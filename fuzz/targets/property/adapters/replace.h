// Defines a function of the C library anew, and keeps the way to the real one.
#pragma once

#include <dlfcn.h>

#include "fuzz/targets/property/simulation.h"

namespace unplug {

// Returns the function that ours replaces. A sanitizer that is linked into the program must go on
// seeing the call.
inline void* FindReal(const char* name, const char* interceptor) {
  if (void* function = dlsym(RTLD_DEFAULT, interceptor)) return function;
  // The condition variables have an older version too.
  if (void* function = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")) return function;
  return dlsym(RTLD_NEXT, name);
}

}  // namespace unplug

// NOLINTBEGIN(bugprone-macro-parentheses)
// Defines Real_NAME(), which returns the real function. Each is looked up at the start, since a
// sanitizer may call it while no memory can be allocated.
#define UNPLUG_FIND_REAL(type, name, parameters)                                       \
  static auto Real_##name() {                                                          \
    static auto* const real =                                                          \
        reinterpret_cast<type(*) parameters>(FindReal(#name, "__interceptor_" #name)); \
    return real;                                                                       \
  }                                                                                    \
  [[maybe_unused]] static const auto kEarly_##name = Real_##name();
// Inside a task, the function returns `simulated`.
#define UNPLUG_REPLACE_AS(type, name, parameters, arguments, specifier, simulated) \
  UNPLUG_FIND_REAL(type, name, parameters)                                         \
  extern "C" type name parameters specifier {                                      \
    if (Simulation::Find() != nullptr) return simulated;                           \
    return Real_##name() arguments;                                                \
  }
#define UNPLUG_REPLACE(...) UNPLUG_REPLACE_AS(int, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
