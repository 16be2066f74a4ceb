#pragma once

#include "unplug/tasks.h"

namespace unplug {

// As Global, for the library's own use: it outlives each of the user's.
template <typename T>
T& Fixture() {
  return detail::OneOf<T, /*Lasts=*/true>();
}

}  // namespace unplug
