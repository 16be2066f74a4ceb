// The engine on a real disk, with real threads. Meant for ThreadSanitizer.
#include <gtest/gtest.h>

#include <filesystem>
#include <future>
#include <latch>
#include <random>
#include <thread>
#include <utility>

#include "engine/env/posix_env.h"
#include "engine/session/session.h"

namespace unplug::engine {
namespace {

constexpr int kThreads = 8;
constexpr int kOperations = 250;

const Schema& Accounts() {
  static const Schema kSchema = {
      {"owner", ColumnType::kInt}, {"amount", ColumnType::kInt}, {"padding", ColumnType::kText}};
  return kSchema;
}

// Each transaction adds or removes rows whose amounts cancel, so every snapshot sums to zero.
class Teller {
 public:
  Teller(Database& database, int owner) : session_(database), owner_(owner), random_(owner) {}

  // Returns how many rows of its own it has left in the table.
  int64_t Work() {
    for (int i = 0; i < kOperations; ++i) {
      try {
        const int64_t change = Operate();
        session_.Commit(random_() % 2 == 0 ? Durability::kSynchronous : Durability::kAsynchronous);
        rows_ += change;
      } catch (const Error& error) {
        const ErrorCode code = error.code();
        EXPECT_TRUE(code == ErrorCode::kDeadlock || code == ErrorCode::kNoBuffer) << error.what();
        session_.Rollback();
      }
    }
    return rows_;
  }

 private:
  int64_t Operate() {
    switch (random_() % 10) {
      case 0:
        session_.VacuumAll();
        return 0;
      case 1:
        session_.Checkpoint();
        return 0;
      case 2:
        ChurnScratchTable();
        return 0;
      case 3:
      case 4:
      case 5:
        return -Audit(random_() % 2 == 0);
      case 6:
        LookUpOwnRows();
        return 0;
      default:
        return Deposit();
    }
  }

  int64_t Deposit() {
    std::string text;
    // Now and then enough to go round the ring.
    for (auto pairs = random_() % 30 == 0 ? 100 : random_() % 20; pairs > 0; --pairs) {
      const std::string padding(random_() % 2000, 'x');
      text += fmt::format("{0}\t{1}\t{2}\n{0}\t-{1}\t{2}\n", owner_, pairs, padding);
    }
    MemoryInput input(text);
    const auto rows =
        static_cast<int64_t>(session_.CopyFrom(session_.OpenTable("accounts"), {}, input));
    if (random_() % 8 != 0) return rows;
    session_.Rollback();
    return 0;
  }

  // Returns the rows deleted.
  int64_t Audit(bool delete_own) {
    int64_t sum = 0;
    int64_t own = 0;
    for (Cursor cursor(session_, session_.OpenTable("accounts")); cursor.Next();) {
      sum += cursor.row()[1].integer;
      if (cursor.row()[0].integer == owner_ && (!delete_own || cursor.Delete())) ++own;
    }
    EXPECT_EQ(sum, 0);
    EXPECT_EQ(own, rows_);
    return delete_own ? own : 0;
  }

  void LookUpOwnRows() {
    const std::string key = KeyOf(Value::Integer(owner_));
    int64_t own = 0;
    for (Cursor cursor(session_, session_.OpenTable("accounts"), {{0, {key, key}}}); cursor.Next();)
      ++own;
    EXPECT_EQ(own, rows_);
  }

  void ChurnScratchTable() {
    if (!session_.FindTable("scratch", TableLockMode::kExclusive))
      session_.CreateTable({"scratch", Accounts(), static_cast<Persistence>(random_() % 3)});
    RowBatch batch;
    batch.Add(Accounts(), Row(Accounts().size()));
    session_.Insert(session_.OpenTable("scratch"), batch);
    if (random_() % 2 == 0)
      random_() % 2 == 0 ? session_.DropTable("scratch") : session_.TruncateTable("scratch");
  }

  Session session_;
  const int owner_;
  std::minstd_rand random_;
  int64_t rows_ = 0;
};

// Promotes from two threads, while a third still follows. One succeeds, and the third is refused.
void RaceToPromote(Standby& standby) {
  std::latch following(1);
  const std::jthread follower([&] {
    const Lsn end = standby.received();
    following.count_down();
    try {
      while (standby.RestartPoint()) {
        EXPECT_EQ(standby.received(), end);
        standby.Receive({});
        std::this_thread::sleep_for(std::chrono::milliseconds(1));  // latches are not fair
      }
      standby.Receive({});
      ADD_FAILURE() << "a promoted standby went on receiving";
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kWrongState) << error.what();
    }
  });
  following.wait();
  std::future<bool> rival = std::async(std::launch::async, [&] { return standby.Promote(); });
  const bool promoted = standby.Promote();
  EXPECT_NE(promoted, rival.get());
  EXPECT_FALSE(standby.RestartPoint());
}

// Follows the primary with a reader beside it, until told to stop. Returns the rows that it then
// has.
int64_t Follow(Database& primary, const std::string& directory, const std::atomic<bool>& done) {
  const std::unique_ptr<Env> env = OpenPosixEnv(directory);
  {
    SeedWriter writer(*env);
    primary.SendSeed(writer);
  }
  Database standby(*env, primary.options());
  const auto audit = [&] {
    Session session(standby);
    int64_t sum = 0;
    int64_t rows = 0;
    for (Cursor cursor(session, session.OpenTable("accounts")); cursor.Next(); ++rows)
      sum += cursor.row()[1].integer;
    EXPECT_EQ(sum, 0);
    return rows;
  };
  Standby& receiver = *standby.standby();
  const std::jthread reader([&](const std::stop_token& stop) {
    for (Lsn seen{}; !stop.stop_requested();) {
      const Lsn received = receiver.received();
      EXPECT_GE(received, seen);
      if (std::exchange(seen, received) != received) receiver.RestartPoint();
      try {
        audit();
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kRedoConflict) << error.what();
      }
    }
  });
  const auto sender = primary.StartSending(standby.lineage(), receiver.received());
  for (bool last = false; !last;) {
    const bool was_done = done;
    const ByteBuffer bytes = sender->Next(1 << 20, 1000);
    receiver.Receive(bytes);
    last = was_done && bytes.empty();
  }
  RaceToPromote(receiver);
  return audit();
}

// With page images, and with the physical log.
using Threads = ::testing::TestWithParam<bool>;
INSTANTIATE_TEST_SUITE_P(, Threads, ::testing::Bool());

TEST_P(Threads, EverySnapshotIsConsistentAndEveryCommitSurvives) {
  std::string directory = std::filesystem::temp_directory_path() / "unplug-stress-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  const std::shared_ptr<void> remover(nullptr,
                                      [&](void*) { std::filesystem::remove_all(directory); });
  const DatabaseOptions options{
      .geometry = {16, 256 * 1024, 8, 20, 0, 32},
      .wal = {.buffer_bytes = 32768, .checkpoint_bytes = 1 << 20, .physical_log = GetParam()},
      // Only the larger pool has rings with a page writer.
      .buffers = GetParam() ? 48U : 128U,
      .copy_batch_rows = 10,
      .flush_delay_us = 1000,
      .index_fanout = 8,
      .wal_keep_bytes = 1 << 30};
  const std::unique_ptr<Env> env = OpenPosixEnv(directory + "/primary");
  std::atomic<int64_t> expected = 0;
  {
    Database database(*env, options);
    Session session(database);
    session.CreateTable({"accounts", Accounts(), Persistence::kLogged, {{"by owner", {0}}}});
    session.Commit();
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int owner = 1; owner <= kThreads; ++owner)
      threads.emplace_back([&, owner] { expected += Teller(database, owner).Work(); });
    std::atomic<bool> done = false;
    std::future<int64_t> followed = std::async(
        std::launch::async, [&] { return Follow(database, directory + "/standby", done); });
    threads.clear();
    // A synchronous commit takes the asynchronous ones before it along.
    session.CreateTable("last", Accounts());
    session.Commit();
    done = true;
    EXPECT_EQ(followed.get(), expected);
  }
  Database recovered(*env, options);
  Session session(recovered);
  int64_t rows = 0;
  for (Cursor cursor(session, session.OpenTable("accounts")); cursor.Next();) ++rows;
  EXPECT_EQ(rows, expected);
  EXPECT_GT(rows, 0);
}

}  // namespace
}  // namespace unplug::engine
