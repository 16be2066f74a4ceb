// Crash properties in GoogleTest.
#pragma once

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <iostream>

#include "unplug/property.h"

namespace unplug {
namespace detail {

// So that an EXPECT_EQ fails a property that is given to Check, and not to Holds.
inline const bool kKnowsGtestFlag =
    (gtest_throws_on_failure = &::testing::GTEST_FLAG(throw_on_failure)) != nullptr;

// A failure that only a worker process had recorded would be lost with it.
class FailureForwarder final : public ::testing::ScopedFakeTestPartResultReporter {
 public:
  FailureForwarder() : ScopedFakeTestPartResultReporter(INTERCEPT_ALL_THREADS, nullptr) {}

  void ReportTestPartResult(const ::testing::TestPartResult& result) override {
    if (!result.failed()) return;
    const char* file = result.file_name() == nullptr ? "" : result.file_name();
    FailAt("a GoogleTest assertion", result.summary(), file, result.line_number());
  }
};

}  // namespace detail

// Checks the property, for EXPECT_TRUE(unplug::Holds(property)). It is Check, with two additions:
// EXPECT_EQ and its kin make findings inside the property's functions, and the property is named
// for the running test.
inline ::testing::AssertionResult Holds(Property property) {
  const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
  const std::string name =
      test == nullptr ? "" : std::string(test->test_suite_name()) + "." + test->name();
  if (property.options.name.empty()) property.options.name = name;
  const Result result = [&] {
    const detail::FailureForwarder forwarder;
    return detail::Check(property, name.empty() ? "" : "--gtest_filter=" + name);
  }();
  if (!result.passed()) return ::testing::AssertionFailure() << "\n" << result.report;
  std::cout << result.report << std::flush;
  return ::testing::AssertionSuccess() << result.report;
}

}  // namespace unplug
