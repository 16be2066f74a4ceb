#include <gmock/gmock.h>

#include "tests/support/simulated_engine.h"

namespace unplug::engine::concurrency_test {
namespace {

using faults::Call;
using faults::InjectedError;
using testing::CountRows;
using testing::CreateAndFill;
using testing::DeleteFrom;
using testing::ErrorOf;
using testing::RowsWithIds;
using ::testing::StartsWith;

constexpr const char* kHeap = "tables/2.main.0";
constexpr size_t kPageOfText = 8000;

using Isolation = testing::SimulatedEngine;

TEST_F(Isolation, ASnapshotSeesNoLaterCommitAndHoldsVacuumBack) {
  Live([](Database& database, Session& reader) {
    CreateAndFill(reader, "t", 3);
    EXPECT_EQ(CountRows(reader, "t"), 3);
    Session writer(database);
    DeleteFrom(writer, "t", 1);
    writer.Commit();
    writer.Vacuum("t");
    EXPECT_EQ(CountRows(reader, "t"), 3);
    reader.Commit();
    EXPECT_EQ(CountRows(reader, "t"), 1);
  });
}

TEST_F(Isolation, TheSecondWriterOfARowFailsAtOnce) {
  Live([](Database& database, Session& first) {
    CreateAndFill(first, "t", 1);
    Session second(database);
    DeleteFrom(first, "t", 0);
    EXPECT_THAT(ErrorOf([&] { DeleteFrom(second, "t", 0); }), StartsWith("40001"));
    second.Rollback();
    first.Rollback();
    EXPECT_EQ(ErrorOf([&] { DeleteFrom(second, "t", 0); }), "no error");
  });
}

TEST_F(Isolation, AnOlderSnapshotSeesATruncatedTableAsEmptyButForFrozenRows) {
  Live([](Database& database, Session& reader) {
    CreateAndFill(reader, "t", 3);
    CreateAndFill(reader, "other", 0);
    reader.OpenTable("other");
    Session writer(database);
    MemoryInput input("7\t7\tfrozen\n");
    EXPECT_THAT(ErrorOf([&] { writer.CopyFrom(writer.OpenTable("t"), {.freeze = true}, input); }),
                StartsWith("55000"));
    writer.Rollback();
    writer.TruncateTable("t");
    writer.Insert(writer.OpenTable("t"), RowsWithIds(0, 5));
    writer.CopyFrom(writer.OpenTable("t"), {.freeze = true}, input);
    writer.Commit();
    EXPECT_EQ(CountRows(reader, "t"), 1);
  });
}

TEST_F(Isolation, ACycleOfTableLocksAbortsOneTransaction) {
  Live([&](Database& database, Session& session) {
    CreateAndFill(session, "t", 1);
    session.OpenTable("t");
    std::string other_outcome;
    const faults::TaskId other = machine_->scheduler.Spawn("other", [&] {
      Session second(database);
      second.OpenTable("t");
      other_outcome = ErrorOf([&] { second.DropTable("t"); });
    });
    machine_->scheduler.Wait(this, 1000);
    EXPECT_THAT(ErrorOf([&] { session.DropTable("t"); }), StartsWith("40P01"));
    session.Rollback();
    machine_->scheduler.Join(other);
    EXPECT_EQ(other_outcome, "no error");
  });
}

using Buffers = testing::SimulatedEngine;

TEST_F(Buffers, WithNoUnpinnedBufferTheStatementFailsCleanly) {
  options_.buffers = 8;
  Live([](auto&, Session& session) {
    CreateAndFill(session, "t", 9, kPageOfText);
    std::deque<Cursor> cursors;
    for (int pinned = 0; pinned < 8; ++pinned) {
      cursors.emplace_back(session, session.OpenTable("t"));
      for (int row = 0; row <= pinned; ++row) cursors.back().Next();
    }
    EXPECT_THAT(ErrorOf([&] { CountRows(session, "t"); }), StartsWith("53000"));
    cursors.clear();
    session.Rollback();
    EXPECT_EQ(CountRows(session, "t"), 9);
  });
}

TEST_F(Buffers, MoreThanEightBlocksGrowByFallocateWhereThereIsOne) {
  Live(
      [&](auto&, Session& session) {
        CreateAndFill(session, "eight", 8, kPageOfText);
        EXPECT_EQ(Hits(Probe::kGrowByFallocate), 0);
        CreateAndFill(session, "nine", 9, kPageOfText);
        EXPECT_EQ(Hits(Probe::kGrowByFallocate), 1);
        CreateAndFill(session, "unsupported", 9, kPageOfText);
        EXPECT_EQ(Hits(Probe::kFallocateUnsupported), 1);
        EXPECT_EQ(CountRows(session, "unsupported"), 9);
      },
      {{Call::kAllocate, InjectedError::kUnsupported, 1, 1}});
}

TEST_F(Buffers, ABulkInsertNeverAsksForLessThanItHasHad) {
  options_.copy_batch_rows = 1;
  Live([&](auto&, Session& session) {
    CreateAndFill(session, "t", 0);
    std::string rows;
    for (int i = 0; i < 200; ++i) rows += "1\t1\t" + std::string(kPageOfText, 'x') + "\n";
    MemoryInput input(rows);
    session.CopyFrom(session.OpenTable("t"), {}, input);
    std::vector<uint64_t> growth;
    for (const faults::EntryPtr& entry : machine_->disk.journal().entries()) {
      if (entry->inode != machine_->disk.cache().Resolve(kHeap) ||
          entry->file_length_after <= entry->file_length_before)
        continue;
      growth.push_back((entry->file_length_after - entry->file_length_before) / kPageBytes);
    }
    EXPECT_THAT(growth, ::testing::ElementsAre(1, 1, 2, 4, 8, 16, 32, 64, 64, 64));
  });
}

TEST_F(Buffers, AFailedExtensionCanBeRetriedAndVacuumGivesItsLeavingsBack) {
  Live(
      [&](auto&, Session& session) {
        CreateAndFill(session, "t", 0);
        EXPECT_THAT(ErrorOf([&] {
                      session.Insert(session.OpenTable("t"), RowsWithIds(0, 20, kPageOfText));
                    }),
                    StartsWith("53100"));
        session.Rollback();
        session.Insert(session.OpenTable("t"), RowsWithIds(0, 2, kPageOfText));
        session.Commit();
        EXPECT_EQ(LengthOf(kHeap), 10 * kPageBytes);
        session.Vacuum("t");
        EXPECT_EQ(LengthOf(kHeap), 2 * kPageBytes);
        EXPECT_EQ(CountRows(session, "t"), 2);
      },
      {{Call::kAllocate, InjectedError::kNoSpace, 0, 1}});
}

using Vacuum = testing::SimulatedEngine;

TEST_F(Vacuum, LeavesAPinnedPageAndATableInUseAlone) {
  Live([&](Database& database, Session& session) {
    CreateAndFill(session, "t", 6, 3000);
    DeleteFrom(session, "t", 1);
    session.Commit();
    Session reader(database);
    {
      Cursor cursor(reader, reader.OpenTable("t"));
      ASSERT_TRUE(cursor.Next());
      session.Vacuum("t");
      EXPECT_EQ(Hits(Probe::kCleanupLockFailed), 1);
      EXPECT_EQ(LengthOf(kHeap), 3 * kPageBytes);
    }
    reader.Commit();
    session.Vacuum("t");
    EXPECT_EQ(LengthOf(kHeap), kPageBytes);
  });
  LoseAllUnsynced();
  EXPECT_EQ(RowsAfterRestart("t"), 1);
  EXPECT_EQ(LengthOf(kHeap), kPageBytes);
}

TEST_F(Vacuum, MakesRoomThatInsertsFindEvenAfterTheMapWasGarbage) {
  Live([](Database& database, Session& session) {
    CreateAndFill(session, "t", 100, kPageOfText);
    DeleteFrom(session, "t", 0);
    session.Commit();
    session.Vacuum("t", {.truncate = false});
    database.Close();
  });
  Tamper("tables/2.fsm.0", [](faults::FileContent& file) {
    faults::Random random(1);
    for (uint64_t at = 0; at < file.length(); at += kPageBytes) {
      PageBuffer noise{};
      for (uint8_t& byte : noise) byte = static_cast<uint8_t>(random.Next());
      file.Write(at, noise);
    }
  });
  Live([&](auto&, Session& session) {
    session.Insert(session.OpenTable("t"), RowsWithIds(0, 1));
    session.Rollback();
    session.Vacuum("t", {.skip_all_visible = false, .truncate = false});
    session.Insert(session.OpenTable("t"), RowsWithIds(0, 100, kPageOfText));
    EXPECT_EQ(LengthOf(kHeap), 100 * kPageBytes);
  });
}

}  // namespace
}  // namespace unplug::engine::concurrency_test
