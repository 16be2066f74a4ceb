#include <gmock/gmock.h>

#include "engine/format/file_names.h"
#include "oracle/data_files.h"
#include "tests/support/simulated_engine.h"

namespace unplug::engine::recovery_test {
namespace {

using faults::Call;
using faults::FileContent;
using faults::InjectedError;
using testing::CountRows;
using testing::CreateAndFill;
using testing::ErrorOf;
using ::testing::HasSubstr;
using testing::RowsWithIds;

constexpr const char* kFirstWalSegment = "wal/0000000000000001";
constexpr const char* kHeap = "tables/2.main.0";

class Recovery : public testing::SimulatedEngine {
 protected:
  void InsertOne(int64_t id, Durability durability = Durability::kSynchronous) {
    Live([&](auto&, Session& session) {
      session.Insert(session.OpenTable("t"), RowsWithIds(id, 1));
      session.Commit(durability);
    });
  }
  void CreateAndShutDown(int64_t rows, size_t text_bytes = 10) {
    Live([&](Database& database, Session& session) {
      CreateAndFill(session, "t", rows, text_bytes);
      database.Close();
    });
  }
  std::string ErrorOfOpenAndScan() {
    std::string error;
    Boot([&](Env& env) {
      error = ErrorOf([&] {
        Database database(env, options_);
        Session session(database);
        CountRows(session, "t");
      });
    });
    return error;
  }
  uint64_t RedoOffset() const {
    return Raw(oracle::ReadControl(disk_.Cached().FindFile(kControlFile)).value().redo) %
           options_.geometry.wal_segment_bytes;
  }
};

TEST_F(Recovery, APowerLossTakesOnlyTheAsynchronousCommit) {
  CreateAndShutDown(3);
  InsertOne(3);
  InsertOne(4, Durability::kAsynchronous);
  LoseAllUnsynced();
  EXPECT_EQ(RowsAfterRestart("t"), 4);
}

TEST_F(Recovery, TheWalWriterMakesAnAsynchronousCommitDurable) {
  CreateAndShutDown(0);
  options_.background_work = true;
  Live([&](auto&, Session& session) {
    session.Insert(session.OpenTable("t"), RowsWithIds(0, 1));
    session.Commit(Durability::kAsynchronous);
    machine_->scheduler.Wait(this, 2 * options_.flush_delay_us);
  });
  LoseAllUnsynced();
  EXPECT_EQ(RowsAfterRestart("t"), 1);
}

TEST_F(Recovery, TornTailEndsTheLog) {
  CreateAndShutDown(3);
  InsertOne(3);
  Tamper(kFirstWalSegment, [&](FileContent& file) { file.WriteZeros(RedoOffset() + 40, 16); });
  EXPECT_EQ(RowsAfterRestart("t"), 3);
  EXPECT_GT(Hits(Probe::kTornWalTail), 0);
}

TEST_F(Recovery, RecordsBehindATornOneNeverComeBack) {
  CreateAndShutDown(3);
  InsertOne(3);
  Tamper(kFirstWalSegment, [&](FileContent& file) { file.WriteZeros(RedoOffset(), 8); });
  // The very same insert record again, which the old commit record would link to.
  options_.wal.buffer_bytes = 1;
  Live([](auto&, Session& session) { session.Insert(session.OpenTable("t"), RowsWithIds(3, 1)); });
  EXPECT_EQ(RowsAfterRestart("t"), 3);
}

TEST_F(Recovery, AnImageRepairsATornPage) {
  CreateAndShutDown(3);
  InsertOne(3);
  Tamper(kHeap, [](FileContent& file) { file.WriteZeros(kPageBytes / 2, kPageBytes / 2); });
  EXPECT_EQ(RowsAfterRestart("t"), 4);
}

TEST_F(Recovery, DamageGivesAnErrorThatNamesTheFile) {
  CreateAndShutDown(3);
  const faults::DiskState sound = disk_;
  for (const char* path : {kHeap, "tables/1.main.0", kControlFile, kCommitLogFile}) {
    for (const bool chop : {false, true}) {
      disk_ = sound;
      Tamper(path,
             [&](FileContent& file) { chop ? file.Resize(30) : file.Write(30, AsBytes("rot")); });
      EXPECT_THAT(ErrorOfOpenAndScan(), HasSubstr(fmt::format("XX001 \"{}\" is corrupt", path)));
    }
  }
}

TEST_F(Recovery, APageInTheWrongPlaceFailsItsChecksum) {
  CreateAndShutDown(2, 8000);
  Tamper(kHeap, [](FileContent& file) {
    PageBuffer page{};
    file.Read(0, page);
    file.Write(kPageBytes, page);
  });
  EXPECT_THAT(ErrorOfOpenAndScan(), HasSubstr("block 1 fails its checksum"));
}

TEST_F(Recovery, AFailedSyncStopsTheEngineAndWhatRecoveryThenShowsStays) {
  CreateAndShutDown(3);
  constexpr uint32_t kSyncsAtCleanStart = 4;
  Live(
      [](Database& database, Session& session) {
        session.Insert(session.OpenTable("t"), RowsWithIds(3, 1));
        EXPECT_THAT(ErrorOf([&] { session.Commit(); }), HasSubstr("could not sync \"wal/"));
        session.Rollback();
        EXPECT_TRUE(database.stopped());
        EXPECT_THAT(ErrorOf([&] { session.OpenTable("t"); }), HasSubstr("57P02"));
      },
      {{Call::kSync, InjectedError::kIoError, kSyncsAtCleanStart, 1}});
  EXPECT_EQ(RowsAfterRestart("t"), 4);
  LoseAllUnsynced();
  EXPECT_EQ(RowsAfterRestart("t"), 4);
}

TEST_F(Recovery, ACheckpointVouchesOnlyForWholeRecords) {
  // With the log written as it grows, the sync at a segment's end falls inside a record.
  options_.wal.buffer_bytes = 1;
  CreateAndShutDown(0);
  Boot([&](Env& env) {
    DataDirectory directory(env);
    WalSegments segments(directory, options_.geometry.wal_segment_bytes);
    const Lsn first{uint64_t{100} * options_.geometry.wal_segment_bytes};
    segments.ProvideEnd(first);
    segments.DiscardTail(first, first, false);
    Wal wal(directory, segments, options_.wal, {first});
    std::set<Lsn> record_ends = {first};
    for (const ByteBuffer body(5000); record_ends.size() < 30;) {
      record_ends.insert(wal.Append({.type = RecordType::kCreate, .body = body}));
      EXPECT_TRUE(record_ends.contains(wal.durable()));
    }
  });
}

TEST_F(Recovery, ATruncationIntoAHoleLeavesTheFilesAtTheirSize) {
  options_.geometry.segment_blocks = 1;
  CreateAndShutDown(3, 8000);
  Tamper("tables/2.main.1", [](FileContent& file) { file.Resize(0); });
  Boot([&](Env& env) {
    DataDirectory directory(env);
    const auto open = [&] {
      return ForkFile(directory, options_.geometry, {2, 0}, Fork::kMain, 3, {});
    };
    open().Truncate(BlockNumber{2});
    EXPECT_EQ(open().size(), BlockNumber{2});
  });
}

TEST_F(Recovery, ADroppedTableKeepsItsFilesUntilACheckpoint) {
  CreateAndShutDown(3);
  Live([&](auto&, Session& session) {
    session.DropTable("t");
    session.Commit();
    EXPECT_TRUE(machine_->disk.cache().Resolve(kHeap));
    session.Checkpoint();
    EXPECT_FALSE(machine_->disk.cache().Resolve(kHeap));
  });
}

TEST_F(Recovery, AnUncommittedTruncateOrCreateLeavesNothing) {
  CreateAndShutDown(3);
  Live([](auto&, Session& session) {
    session.TruncateTable("t");
    session.CreateTable("u", fuzz::GeneratedSchema());
    session.Checkpoint();
  });
  Live([&](auto&, Session& session) {
    EXPECT_THAT(session.TableNames(), ::testing::ElementsAre("t"));
    EXPECT_EQ(CountRows(session, "t"), 3);
    EXPECT_FALSE(machine_->disk.cache().Resolve("tables/3.main.0"));
  });
}

}  // namespace
}  // namespace unplug::engine::recovery_test
