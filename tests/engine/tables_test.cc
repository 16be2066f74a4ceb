// Indexes, and tables that are not plain ones.
#include <gmock/gmock.h>

#include "tests/support/simulated_sql.h"

namespace unplug::engine {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::StartsWith;

std::string CopyOf(const std::string& table, int first, int last) {
  std::string script = fmt::format("copy {} from stdin;\n", table);
  for (int id = first; id <= last; ++id) script += fmt::format("{}\n", id);
  return script + "\\.\n";
}

std::string Statistic(const std::string& name) {
  return fmt::format("select value from unplug_stat_activity where name = '{}';", name);
}

std::string PagesOf(const std::string& name) {
  return fmt::format("select pages from unplug_relations where name = '{}';", name);
}

using Indexes = testing::SimulatedSql;

TEST_F(Indexes, ALookupUsesOneAndFindsWhatAScanDoes) {
  options_.index_fanout = 4;
  Run("create table t (a int primary key);" + CopyOf("t", -50, 50));
  const std::string query = "select a from t where a > -2 and 2 >= a order by a;";
  EXPECT_EQ(Run(query + Statistic("index_scans")), "-1 0 1 2 1 ");
  EXPECT_EQ(Run("set enable_indexscan = off;" + query + Statistic("index_scans")), "-1 0 1 2 0 ");
}

TEST_F(Indexes, AUniqueOneRefusesALiveKeyAndTakesNullsAndADeletedKey) {
  Run("create table t (a int unique); insert into t values (1), (null), (null)");
  EXPECT_THAT(Run("insert into t values (2), (1)"), HasSubstr("23505"));
  EXPECT_EQ(Run("delete from t where a = 1; insert into t values (1), (2); select count(*) from t"),
            "4 ");
}

TEST_F(Indexes, AKeyThatAnotherTransactionHasInsertedIsInDoubt) {
  Live([](Database& database, Session& first) {
    testing::CreateAndFill(first, "t", 0);
    first.CreateIndex("t", {"i", {0}, Index::Kind::kUnique});
    first.Commit();
    Session second(database);
    const auto insert = [](Session& session) {
      return testing::ErrorOf(
          [&] { session.Insert(session.OpenTable("t"), testing::RowsWithIds(1, 1)); });
    };
    EXPECT_EQ(insert(first), "no error");
    EXPECT_THAT(insert(second), StartsWith("40001"));
    second.Rollback();
    first.Rollback();
    EXPECT_EQ(insert(second), "no error");
  });
}

TEST_F(Indexes, ALongKeyIsRefusedWithTheLimit) {
  Run("create table t (a text primary key)");
  EXPECT_THAT(
      Run("insert into t values ('" + std::string(3000, 'x') + "'); select count(*) from t"),
      MatchesRegex(".*54000.*2000.*\\]0 "));
}

TEST_F(Indexes, DeletedLeavesAreUsedAgain) {
  options_.index_fanout = 8;
  Run("create table t (a int primary key);" + CopyOf("t", 1, 200) +
      "delete from t; vacuum t; create table other (a int); vacuum t; checkpoint");
  ASSERT_GT(Hits(Probe::kIndexLeafDeleted), 0);
  const std::string pages = Run(PagesOf("t_pkey"));
  EXPECT_EQ(Run(CopyOf("t", 1001, 1040) + PagesOf("t_pkey")), pages);
}

TEST_F(Indexes, RisingKeysInTheMiddleLeaveItShallow) {
  options_.index_fanout = 3;
  Run("create table t (a int primary key); insert into t values (9999);" + CopyOf("t", 1, 400));
  EXPECT_LT(std::stoi(Run(PagesOf("t_pkey"))), 450);
}

TEST_F(Indexes, OneCanBeDroppedBehindATemporaryTable) {
  EXPECT_EQ(Run("create table t (a int); create index i on t (a); create temp table t (b text); "
                "drop index i; select count(*) from unplug_relations where kind = 'index'"),
            "0 ");
}

using Tables = testing::SimulatedSql;

TEST_F(Tables, AnUnloggedOneOutlivesAShutdownAndNoCrash) {
  Run("create unlogged table t (a int primary key)");
  Live([](Database& database, auto&) {
    {
      Session session(database);
      RowBatch batch;
      batch.Add(session.OpenTable("t")->schema, {Value::Integer(1)});
      session.Insert(session.OpenTable("t"), batch);
      session.Commit();
    }
    database.Close();
  });
  EXPECT_EQ(Run("select a from t where a = 1"), "1 ");
  EXPECT_EQ(Run("select count(*) from t; insert into t values (1)"), "0 ");
}

TEST_F(Tables, ATemporaryOneHidesAnotherAndEndsWithItsSession) {
  EXPECT_EQ(Run("create table t (a int); insert into t values (1); create temp table t (a int); "
                "insert into t values (2); select a from t"),
            "2 ");
  EXPECT_EQ(Run("select a from public.t"), "1 ");
  EXPECT_THAT(Run("create temp table t (a int); delete from public.t"), HasSubstr("0A000"));
}

TEST_F(Tables, DroppedTemporaryOnesBringACheckpoint) {
  options_.background_work = true;
  Live([&](Database& database, auto&) {
    for (int i = 0; i < 300; ++i) {
      Session session(database);
      session.CreateTable({"t", fuzz::GeneratedSchema(), Persistence::kTemporary});
      session.Commit();
    }
    machine_->scheduler.Wait(this, 1'000'000);
  });
  EXPECT_GT(Hits(Probe::kAutomaticCheckpoint), 0);
}

TEST_F(Tables, AReaderThatWaitsForAPartitionSeesItsNewRows) {
  Run("create table t (id bigint, n int, body text) partition by range (id);"
      "create table p partition of t for values from (0) to (9)");
  Live([&](Database& database, Session& writer) {
    writer.TruncateTable("p");
    writer.Insert(writer.OpenTable("p"), testing::RowsWithIds(0, 2));
    const auto reader = database.env().Spawn("reader", [&] {
      Session session(database);
      EXPECT_EQ(testing::CountRows(session, "t"), 2);
    });
    machine_->scheduler.Wait(this, 1'000'000);
    writer.Commit();
  });
}

TEST_F(Tables, RowsGoToTheirPartitions) {
  Run("create table t (a int) partition by range (a);"
      "create table low partition of t for values from (minvalue) to (3);"
      "create table high partition of t for values from (3) to (6);" +
      CopyOf("t", 1, 5) + "update t set a = 0 where a = 5");
  EXPECT_EQ(Run("select a from low order by a; select count(*) from high"), "0 1 2 2 ");
  EXPECT_THAT(Run("insert into t values (6)"), HasSubstr("23514"));
  EXPECT_THAT(Run("insert into low values (3)"), HasSubstr("23514"));
  EXPECT_THAT(Run("create table x partition of t for values from (5) to (9)"), HasSubstr("42P17"));
  EXPECT_EQ(Run("drop table low; select a from t order by a"), "3 4 ");
}

TEST_F(Tables, ACopyOfOneHasItsVisibleRowsAndOutlivesAPowerLoss) {
  Run("create table t (a int);" + CopyOf("t", 1, 2000) +
      "delete from t where a > 1500; begin; insert into t values (0); rollback;"
      "create table u as table t");
  EXPECT_GT(Hits(Probe::kBlockCopied), 1);
  LoseAllUnsynced();
  EXPECT_EQ(Run("drop table t; select count(*) from u"), "1500 ");
}

TEST_F(Tables, ThePhysicalLogCanBeSwitchedAtEachStart) {
  Run("create table t (a int)");
  for (int life = 1; life <= 4; ++life) {
    options_.wal.physical_log = life % 2 == 1;
    const std::string images = Run(CopyOf("t", 1, 10) + Statistic("wal_images"));
    EXPECT_EQ(images == "0 ", options_.wal.physical_log);
    LoseAllUnsynced();
    EXPECT_EQ(RowsAfterRestart("t"), 10 * life);
  }
}

TEST_F(Tables, ReadersShareOneSnapshotUntilACommit) {
  Live([](Database& database, Session& session) {
    testing::CreateAndFill(session, "t", 1);
    const auto built = [&] {
      Session reader(database);
      reader.EnsureSnapshot();
      return database.env().statistics().Get(Activity::kSnapshotsBuilt);
    };
    const uint64_t before = built();
    EXPECT_EQ(built(), before);
    testing::CreateAndFill(session, "u", 1);
    EXPECT_EQ(built(), before + 1);
  });
}

}  // namespace
}  // namespace unplug::engine
