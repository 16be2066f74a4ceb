// What PostgreSQL prints after a crash turns into the right finding.
#include "fuzz/targets/postgres/cluster_checker.h"

#include <gtest/gtest.h>

#include "fuzz/targets/postgres/message.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr const char* kWhole = "backend> table\tt0\nbackend> backend> end\nbackend> ";

std::string KindOf(const JobResult& result, bool lied = false) {
  const ClusterResult examination =
      CheckPrintout(result, {oracle::Ledger(oracle::Contents{{"t0", {}}}), lied}, {});
  return examination.failure ? examination.failure->kind
                             : kVerdictNames.at(static_cast<size_t>(examination.verdict));
}

TEST(CheckPrintout, AMissingTableIsNoErrorButMustBeExpected) {
  EXPECT_EQ(
      KindOf({.output = kWhole, .errors = "42P01|x|ERROR:  relation \"t1\" does not exist\n"}),
      "whole");
  EXPECT_EQ(KindOf({.output = "backend> end\n"}), "lost-commit");
  EXPECT_EQ(KindOf({.output = "backend> table\tt0\nrow\t1\t2\tx\nend\n"}), "phantom-row");
  EXPECT_EQ(KindOf({.output = "backend> table\tt0\nrow\t\\N\nend\n"}), "phantom-row");
}

TEST(CheckPrintout, EachKindOfErrorHasItsFinding) {
  EXPECT_EQ(KindOf({.status = 256, .errors = "XX000|x|FATAL:  no\n"}), kRecoveryFailed);
  EXPECT_EQ(KindOf({.status = 256, .errors = "XX000|x|FATAL:  inconsistent page found, rel 1\n"}),
            kRedoMismatch);
  EXPECT_EQ(KindOf({.status = SIGABRT, .errors = "TRAP: failed Assert(\"x\")\n"}), kAssertion);
  EXPECT_EQ(KindOf({.output = kWhole, .errors = "XX001|x|ERROR:  invalid page in block 0\n"}),
            kBadPage);
  EXPECT_EQ(KindOf({.output = kWhole, .errors = "XX002|x|ERROR:  order violated\n"}), kBadIndex);
  EXPECT_EQ(KindOf({.output = kWhole, .errors = "01000|x|WARNING:  zeroing out page\n"}), "whole");
}

TEST(CheckPrintout, ChecksThatDidNotEndAreNoPass) {
  EXPECT_EQ(KindOf({.output = "backend> table\tt0\n"}), kRecoveryFailed);
  EXPECT_EQ(KindOf({.status = 256, .output = kWhole}), kRecoveryFailed);
  EXPECT_EQ(KindOf({.timed_out = true, .output = kWhole}), "hang");
}

TEST(CheckPrintout, AShortageOfTheMachineGivesNoVerdict) {
  EXPECT_THROW(KindOf({.status = 256, .errors = "53100|x|PANIC:  No space left on device\n"}),
               std::runtime_error);
  EXPECT_THROW(KindOf({.status = SIGKILL}), std::runtime_error);
}

TEST(CheckPrintout, OnALyingDiskOnlyABreakdownIsAFinding) {
  EXPECT_EQ(KindOf({.status = 256, .errors = "XX000|x|FATAL:  no\n"}, true), "refused");
  EXPECT_EQ(KindOf({.output = "backend> end\n"}, true), "silently-wrong");
  EXPECT_EQ(KindOf({.status = SIGSEGV}, true), kAssertion);
}

TEST(Message, AnIdDoesNotDependOnFilesOrNumbers) {
  const auto id = [](const char* text) {
    return IdOf(Message{"ERROR", "XX001", text}.AsFailure(kBadPage, ""));
  };
  EXPECT_EQ(id("could not read block 3 in file \"base/5/1_vm\""),
            id("could not read block 41 in file \"global/7\""));
  EXPECT_NE(id("could not read block 3"), id("could not write block 3"));
}

}  // namespace
}  // namespace unplug::fuzz::postgres
