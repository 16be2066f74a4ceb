// Feeds the watches that need no files a few events each, with one thing wrong in them.
#include <gtest/gtest.h>

#include "oracle/lock_watch.h"
#include "oracle/snapshot_watch.h"
#include "tests/support/violations.h"

namespace unplug::oracle {
namespace {

using enum EventKind;

// Each event comes with its task.
template <typename Watch>
std::string Feed(const std::vector<std::pair<faults::TaskId, Event>>& events) {
  Watch watch;
  return testing::Fired([&] {
    for (const auto& [task, event] : events) watch.OnEvent(task, event);
  });
}

Event OnLatch(EventKind kind, LatchRank rank) { return {.kind = kind, .count = Raw(rank)}; }

Event OnTable(EventKind kind, std::string_view name, uint32_t mode) {
  return {.kind = kind, .count = mode, .bytes = AsBytes(name)};
}

TEST(LockWatch, FiresForAWaitAgainstTheOrder) {
  const Event page = OnLatch(kLatchTaken, LatchRank::kPage);
  const Event append = OnLatch(kLatchTaken, LatchRank::kWalAppend);
  EXPECT_EQ(Feed<LockWatch>({{1, page}, {1, page}, {1, append}, {2, page}}), "none");
  EXPECT_EQ(Feed<LockWatch>({{1, append}, {1, OnLatch(kLatchTried, LatchRank::kPage)}}), "none");
  EXPECT_EQ(Feed<LockWatch>({{1, append}, {1, page}}), "deadlock");
  EXPECT_EQ(Feed<LockWatch>({{1, append}, {1, append}}), "deadlock");
  EXPECT_EQ(Feed<LockWatch>({{1, page}, {2, OnLatch(kLatchReleased, LatchRank::kPage)}}), "pin");
}

TEST(LockWatch, FiresForWhatAnIdleTaskHolds) {
  for (const Event& held :
       {OnLatch(kLatchTaken, LatchRank::kLeaf), OnTable(kTableLocked, "t", 0)}) {
    LockWatch watch;
    watch.OnEvent(1, held);
    EXPECT_EQ(testing::Fired([&] { watch.CheckIdle(0); }), "none");
    EXPECT_EQ(testing::Fired([&] { watch.CheckAllIdle(); }), "pin");
  }
}

TEST(LockWatch, FiresForTableLocksThatExcludeEachOther) {
  const Event shared = OnTable(kTableLocked, "t", 0);
  const Event vacuum = OnTable(kTableLocked, "t", 1);
  const Event exclusive = OnTable(kTableLocked, "t", 2);
  EXPECT_EQ(Feed<LockWatch>({{1, shared}, {2, shared}, {3, vacuum}}), "none");
  EXPECT_EQ(Feed<LockWatch>({{1, shared}, {1, {kTableLocksReleased}}, {2, exclusive}}), "none");
  EXPECT_EQ(Feed<LockWatch>({{1, vacuum}, {2, vacuum}}), "pin");
  EXPECT_EQ(Feed<LockWatch>({{1, shared}, {2, exclusive}}), "pin");
}

TEST(LockWatch, FiresForADeadlockWithNoCycle) {
  const Event shared = OnTable(kTableLocked, "t", 0);
  const Event upgrade = OnTable(kTableLockWanted, "t", 2);
  EXPECT_EQ(
      Feed<LockWatch>({{1, shared}, {2, shared}, {1, upgrade}, {2, upgrade}, {2, {kDeadlock}}}),
      "none");
  EXPECT_EQ(Feed<LockWatch>({{1, shared}, {2, shared}, {2, upgrade}, {2, {kDeadlock}}}),
            "deadlock");
}

TEST(SnapshotWatch, FiresForACommitThatASnapshotLacks) {
  const Event visible{.kind = kCommitVisible, .txn = TxnId{7}};
  const Event relies{.kind = kSeenByAll, .txn = TxnId{7}};
  EXPECT_EQ(Feed<SnapshotWatch>({{1, visible}, {2, {kSnapshot}}, {3, relies}}), "none");
  EXPECT_EQ(Feed<SnapshotWatch>({{2, {kSnapshot}}, {1, visible}, {2, {kSnapshotEnd}}, {3, relies}}),
            "none");
  EXPECT_EQ(Feed<SnapshotWatch>({{2, {kSnapshot}}, {1, visible}, {3, relies}}), "snapshot");
  EXPECT_EQ(Feed<SnapshotWatch>({{1, {.kind = kCommitLogged, .txn = TxnId{7}}}, {3, relies}}),
            "snapshot");
}

TEST(SnapshotWatch, FiresForAnIndexPageThatIsReusedTooSoon) {
  EXPECT_EQ(
      Feed<SnapshotWatch>({{1, {kIndexPageDeleted}}, {2, {kSnapshot}}, {2, {kIndexPageReused}}}),
      "none");
  EXPECT_EQ(
      Feed<SnapshotWatch>({{2, {kSnapshot}}, {1, {kIndexPageDeleted}}, {1, {kIndexPageReused}}}),
      "index");
}

}  // namespace
}  // namespace unplug::oracle
