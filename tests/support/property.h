// Seeded rapidcheck properties.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <filesystem>

namespace unplug::testing {

// Uses the same seed on every run, so that a failure repeats, unless RC_PARAMS says otherwise.
template <typename Property>
void ExpectProperty(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  if (rc::check(property)) return;
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  const rc::detail::TestParams used = rc::detail::configuration().testParams;
  ADD_FAILURE() << fmt::format(
      "repeat with: RC_PARAMS='seed={} max_success={} max_size={}' {} --gtest_filter={}.{}",
      used.seed, used.maxSuccess, used.maxSize,
      std::filesystem::read_symlink("/proc/self/exe").string(), test.test_suite_name(),
      test.name());
}

}  // namespace unplug::testing
