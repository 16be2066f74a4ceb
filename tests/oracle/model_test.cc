#include "oracle/model.h"

#include <gtest/gtest.h>

#include "faults/sim/machine.h"
#include "tests/support/violations.h"

namespace unplug::oracle::model_test {
namespace {

using testing::Fired;

constexpr RowHash kOld = 0x100;
constexpr RowHash kA = 0x2000;
constexpr RowHash kB = 0x30000;
constexpr RowHash kC = 0x400000;
constexpr RowHash kAborted = 0x5000000;
constexpr RowHash kInvented = 0x60000000;

class ModelTest : public ::testing::Test {
 protected:
  const SentRows sent_ = {{kOld, 1}, {kA, 2}, {kB, 3}, {kC, 4}, {kAborted, 5}};
  CommitHistory history_ = CommitHistory(sent_).Continue({{"t", {kOld}}});
};

// The first commit is logged at 10 and promised at 20. The second is logged at 30, and in doubt.
class HistoryTest : public ModelTest {
 protected:
  HistoryTest() {
    history_.Promise(history_.Add({"first", {{Change::Kind::kInsert, "t", {kA, kB}}}, 10}), 20);
    history_.Add(
        {"second", {{Change::Kind::kDelete, "t", {kOld}}, {Change::Kind::kInsert, "t", {kC}}}, 30});
  }
  std::string Judge(faults::Sequence point, Rows rows) {
    return Fired([&] { history_.Check(point, {{"t", rows}}); });
  }
};

TEST_F(HistoryTest, UnloggedRowsOutliveAShutdownAndNothingElse) {
  history_.ShutDownWith({{"u", {kA}}});
  const auto judge = [&](bool was_shut_down, const Rows& rows) {
    return Fired([&] { history_.CheckUnlogged(was_shut_down, {{"u", rows}}); });
  };
  EXPECT_EQ(judge(true, {kA}), "none");
  EXPECT_EQ(judge(true, {}), "lost-commit");
  EXPECT_EQ(judge(false, {}), "none");
  EXPECT_EQ(judge(false, {kA}), "phantom-row");
}

TEST_F(HistoryTest, AStandbyHasNoPlaceInItWithHalfACommitOrAfterGoingBack) {
  const size_t first = history_.FindPrefix({{"t", {kOld, kA, kB}}}, 0).value_or(0);
  EXPECT_EQ(history_.FindPrefix({{"t", {kA, kB, kC}}}, first), first + 1);
  EXPECT_EQ(history_.FindPrefix({{"t", {kOld}}}, first), std::nullopt);
  EXPECT_EQ(history_.FindPrefix({{"t", {kOld, kA}}}, 0), std::nullopt);
}

TEST_F(HistoryTest, ACommitInFlightMayBeThereOrNot) {
  EXPECT_EQ(Judge(20, {kOld}), "none");
  EXPECT_EQ(Judge(20, {kB, kOld, kA}), "none");
  EXPECT_EQ(Judge(40, {kOld, kA, kB}), "none");
  EXPECT_EQ(Judge(40, {kA, kB, kC}), "none");
}

TEST_F(HistoryTest, LostCommitFires) {
  EXPECT_EQ(Judge(21, {kOld}), "lost-commit");
  EXPECT_EQ(Judge(21, {kA, kB}), "lost-commit");
  EXPECT_EQ(Fired([&] { history_.Check(0, {}); }), "lost-commit");
}

TEST_F(HistoryTest, PartialCommitFires) {
  EXPECT_EQ(Judge(21, {kOld, kA}), "partial-commit");
  EXPECT_EQ(Judge(40, {kOld, kA, kB, kC}), "partial-commit");
}

TEST_F(HistoryTest, PhantomRowFires) {
  EXPECT_EQ(Judge(21, {kOld, kA, kB, kAborted}), "phantom-row");
  EXPECT_EQ(Judge(21, {kOld, kOld, kA, kB}), "phantom-row");
  EXPECT_EQ(Judge(5, {kOld, kA, kB}), "phantom-row");
}

TEST_F(HistoryTest, OnALyingDiskOnlyAnInventedRowFires) {
  EXPECT_EQ(history_.Classify(21, {{"t", {kOld, kA, kB}}}), Damage::kWhole);
  EXPECT_EQ(history_.Classify(21, {{"t", {kOld}}}), Damage::kLostSuffix);
  EXPECT_EQ(history_.Classify(21, {{"t", {kA, kAborted}}}), Damage::kSilentlyWrong);
  EXPECT_EQ(Fired([&] { history_.Classify(21, {{"t", {kInvented}}}); }), "phantom-row");
}

class SnapshotTest : public ModelTest {
 protected:
  void CommitAs(faults::TaskId client, Change change) {
    model_.Record(client, std::move(change));
    model_.PrepareCommit(client, "a commit", true);
    model_.OnEvent(client, {format::EventKind::kCommitLogged});
    model_.OnEvent(client, {format::EventKind::kCommitVisible});
    model_.Committed(client);
  }
  std::string Scan(faults::TaskId client, const Rows& seen, bool complete = true) {
    return Fired([&] { model_.CheckScan("t", model_.Expect(client, "t"), seen, complete); });
  }

  faults::FiberPool fibers_;
  faults::Machine machine_{fibers_, faults::DiskState(faults::kPosix)};
  Model model_{history_, machine_.disk};
};

TEST_F(SnapshotTest, SnapshotFiresForARowTooManyOrTooFew) {
  model_.OnEvent(1, {format::EventKind::kSnapshot});
  model_.Record(1, {Change::Kind::kInsert, "t", {kB}});
  CommitAs(2, {Change::Kind::kInsert, "t", {kA}});
  EXPECT_EQ(Scan(1, {kOld, kB}), "none");
  EXPECT_EQ(Scan(1, {kOld}, false), "none");
  EXPECT_EQ(Scan(1, {kOld, kA, kB}), "snapshot");
  EXPECT_EQ(Scan(1, {kOld}), "snapshot");
  EXPECT_EQ(Fired([&] { model_.CheckExists(1, "t", false); }), "snapshot");
}

TEST_F(SnapshotTest, SnapshotFiresForAMissedWriteConflict) {
  CommitAs(1, {Change::Kind::kDelete, "t", {kOld}});
  EXPECT_EQ(Fired([&] { CommitAs(2, {Change::Kind::kDelete, "t", {kOld}}); }), "snapshot");
}

TEST_F(SnapshotTest, LostCommitFiresForAnAcknowledgementWithNoRecord) {
  model_.Record(1, {Change::Kind::kInsert, "t", {kA}});
  EXPECT_EQ(Fired([&] { model_.Committed(1); }), "lost-commit");
}

}  // namespace
}  // namespace unplug::oracle::model_test
