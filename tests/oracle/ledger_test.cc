#include "oracle/ledger.h"

#include <gtest/gtest.h>

#include "tests/support/violations.h"

namespace unplug::oracle::ledger_test {
namespace {

using testing::Fired;
using Kind = Change::Kind;

constexpr RowHash kOld = 0x100;
constexpr RowHash kA = 0x2000;
constexpr RowHash kB = 0x30000;
constexpr RowHash kC = 0x400000;
constexpr RowHash kD = 0x5000000;

// Two commits are sent at 10 and 11. The second is acknowledged at 20, and the first at 30.
class LedgerTest : public ::testing::Test {
 protected:
  LedgerTest() {
    ledger_.Acknowledge(ledger_.Send({"first", {{Kind::kInsert, "t", {kA, kB}}}, 10}), 30);
    ledger_.Acknowledge(
        ledger_.Send({"second", {{Kind::kDelete, "t", {kOld}}, {Kind::kInsert, "t", {kC}}}, 11}),
        20);
  }

  std::string Crash(faults::Sequence point, const Contents& contents) {
    return Fired([&] { ledger_.Before(point).WithoutUnloggedRows().Check(contents, sent_); });
  }
  std::string Read(const Reading& reading) {
    return Fired([&] { ledger_.Check(reading, sent_); });
  }

  const SentRows sent_ = {{kOld, 1}, {kA, 2}, {kB, 3}, {kC, 4}, {kD, 5}};
  Ledger ledger_{{{"t", {kOld}}}};
};

TEST_F(LedgerTest, AnySubsetOfTheCommitsInFlightMayBeThere) {
  for (const Rows& rows : {Rows{kOld}, Rows{kOld, kA, kB}, Rows{kC}, Rows{kA, kB, kC}})
    EXPECT_EQ(Crash(15, {{"t", rows}}), "none");
}

TEST_F(LedgerTest, AnAcknowledgedCommitMustBeThereButNotOneSentBeforeIt) {
  EXPECT_EQ(Crash(21, {{"t", {kC}}}), "none");
  EXPECT_EQ(Crash(21, {{"t", {kOld}}}), "lost-commit");
  EXPECT_EQ(Crash(21, {{"t", {kOld, kA, kB}}}), "lost-commit");
  EXPECT_NE(Crash(31, {{"t", {kC}}}), "none");
  EXPECT_EQ(Crash(31, {}), "partial-commit");
}

TEST_F(LedgerTest, ATableIsInDoubtUntilTheCommitThatDefinesItHasAnAnswer) {
  const size_t create =
      ledger_.Send({"create", {{Kind::kCreate, "u"}, {Kind::kInsert, "t", {kD}}}, 40});
  EXPECT_TRUE(ledger_.IsInDoubt("u"));
  EXPECT_FALSE(ledger_.IsInDoubt("t"));
  ledger_.Answer(create, 41);
  EXPECT_FALSE(ledger_.IsInDoubt("u"));
  const size_t drop = ledger_.Send({"drop", {{Kind::kDrop, "u"}}, 42});
  EXPECT_TRUE(ledger_.IsInDoubt("u"));
  ledger_.Refuse(drop);
  EXPECT_FALSE(ledger_.IsInDoubt("u"));
}

TEST_F(LedgerTest, ACommitIsThereWhollyOrNotAtAll) {
  EXPECT_EQ(Crash(15, {{"t", {kOld, kA}}}), "partial-commit");
  EXPECT_EQ(Crash(15, {{"t", {kOld, kC}}}), "partial-commit");
}

TEST_F(LedgerTest, WhatWasNotSentOrWasRefusedIsAPhantom) {
  EXPECT_EQ(Crash(9, {{"t", {kOld, kA, kB}}}), "phantom-row");
  ledger_.Refuse(ledger_.Send({"third", {{Kind::kInsert, "t", {kD}}}, 40}));
  EXPECT_EQ(Crash(50, {{"t", {kA, kB, kC, kD}}}), "phantom-row");
}

TEST_F(LedgerTest, AnUnloggedTableComesBackEmpty) {
  ledger_.Acknowledge(
      ledger_.Send({"third",
                    {{Kind::kCreate, "u", {}, Persistence::kUnlogged}, {Kind::kInsert, "u", {kD}}},
                    40}),
      41);
  EXPECT_EQ(Crash(50, {{"t", {kA, kB, kC}}, {"u", {}}}), "none");
  EXPECT_EQ(Crash(50, {{"t", {kA, kB, kC}}, {"u", {kD}}}), "phantom-row");
  EXPECT_EQ(Crash(50, {{"t", {kA, kB, kC}}}), "lost-commit");
}

TEST_F(LedgerTest, ATableKeepsItsRowsOnceItIsSetLogged) {
  ledger_.SetUnloggedAtStart({"t"});
  ledger_.Acknowledge(
      ledger_.Send({"third",
                    {{Kind::kDrop, "t"}, {Kind::kCreate, "t"}, {Kind::kInsert, "t", {kA, kB, kC}}},
                    40}),
      45);
  EXPECT_EQ(Crash(35, {{"t", {}}}), "none");
  EXPECT_EQ(Crash(35, {{"t", {kOld}}}), "phantom-row");
  EXPECT_EQ(Crash(42, {{"t", {}}}), "none");
  EXPECT_EQ(Crash(42, {{"t", {kA, kB, kC}}}), "none");
  EXPECT_EQ(Crash(50, {{"t", {}}}), "lost-commit");
}

TEST_F(LedgerTest, AsynchronousCommitsAreLostFromTheEnd) {
  ledger_ = Ledger(Contents{{"t", {}}});
  ledger_.Answer(ledger_.Send({"a", {{Kind::kInsert, "t", {kA}}}, 10}), 11);
  // These two are in flight together.
  ledger_.Answer(ledger_.Send({"b", {{Kind::kInsert, "t", {kB}}}, 20}), 22);
  ledger_.Answer(ledger_.Send({"c", {{Kind::kInsert, "t", {kC}}}, 21}), 23);
  for (const Rows& rows : {Rows{}, Rows{kA}, Rows{kA, kB}, Rows{kA, kC}, Rows{kA, kB, kC}})
    EXPECT_EQ(Crash(30, {{"t", rows}}), "none");
  for (const Rows& rows : {Rows{kB}, Rows{kC}, Rows{kB, kC}})
    EXPECT_NE(Crash(30, {{"t", rows}}), "none");

  ledger_.Flush(15, 40);
  EXPECT_EQ(Crash(40, {{"t", {}}}), "none");
  EXPECT_EQ(Crash(41, {{"t", {}}}), "lost-commit");
  EXPECT_EQ(Crash(41, {{"t", {kA}}}), "none");
  ledger_.Acknowledge(ledger_.Send({"d", {{Kind::kInsert, "t", {kD}}}, 50}), 51);
  EXPECT_NE(Crash(60, {{"t", {kA, kD}}}), "none");
}

TEST_F(LedgerTest, AStandbyMayLagButSkipsNothing) {
  ledger_.Acknowledge(ledger_.Send({"third", {{Kind::kInsert, "t", {kD}}}, 40}), 41);
  ledger_ = ledger_.WithoutPromises();
  EXPECT_EQ(Crash(50, {{"t", {kOld}}}), "none");
  EXPECT_EQ(Crash(50, {{"t", {kA, kB, kC, kD}}}), "none");
  EXPECT_NE(Crash(50, {{"t", {kC, kD}}}), "none");
}

TEST_F(LedgerTest, ALyingDiskIsOnlyClassified) {
  const Ledger before = ledger_.Before(31);
  EXPECT_EQ(before.Classify({{"t", {kA, kB, kC}}}, sent_), Damage::kWhole);
  EXPECT_EQ(before.Classify({{"t", {kOld}}}, sent_), Damage::kLostSuffix);
  EXPECT_EQ(before.Classify({{"t", {kA}}}, sent_), Damage::kSilentlyWrong);
}

TEST_F(LedgerTest, ASnapshotHasWhatWasAcknowledgedAndMayHaveWhatWasSent) {
  EXPECT_EQ(Read({"t", 25, 2, 2, {}, {kC}}), "none");
  EXPECT_EQ(Read({"t", 25, 2, 2, {}, {kA, kB, kC}}), "none");
  EXPECT_EQ(Read({"t", 25, 2, 2, {}, {kOld}}), "snapshot");
  EXPECT_EQ(Read({"t", 25, 2, 2, {}, {}}), "snapshot");
  EXPECT_EQ(Read({"t", 25, 2, 2, {}, {kA, kC}}), "snapshot");
  EXPECT_EQ(Read({"t", 5, 0, 2, {}, {kOld}}), "none");
  EXPECT_EQ(Read({"t", 5, 0, 2, {}, {kC}}), "snapshot");
}

TEST_F(LedgerTest, AScanSeesItsOwnChangesAndACursorMayStopEarly) {
  const std::vector<Change> own = {{Kind::kInsert, "t", {kD}}, {Kind::kDelete, "t", {kA}}};
  EXPECT_EQ(Read({"t", 35, 2, 2, own, {kB, kC, kD}}), "none");
  EXPECT_EQ(Read({"t", 35, 2, 2, own, {kB}, false}), "none");
  EXPECT_EQ(Read({"t", 35, 2, 2, own, {kA}, false}), "snapshot");
  EXPECT_EQ(Read({"t", 35, 2, 2, own, {kB, kB}, false}), "snapshot");
}

TEST_F(LedgerTest, ATruncationAndFrozenRowsShowInEverySnapshot) {
  ledger_.Acknowledge(
      ledger_.Send({"third",
                    {{Kind::kDrop, "t"}, {Kind::kCreate, "t"}, {Kind::kInsertFrozen, "t", {kD}}},
                    40}),
      41);
  EXPECT_EQ(Read({"t", 35, 2, 3, {}, {kD}}), "none");
  EXPECT_EQ(Read({"t", 35, 2, 3, {}, {kA, kB, kC}}), "snapshot");
}

}  // namespace
}  // namespace unplug::oracle::ledger_test
