// Seeded rapidcheck properties.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace unplug::testing {

// Uses the same seed on every run, so that a failure repeats, unless RC_PARAMS says otherwise.
template <typename Property>
void ExpectProperty(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  EXPECT_TRUE(rc::check(property));
}

}  // namespace unplug::testing
