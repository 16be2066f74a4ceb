#include "tests/support/simulated_engine.h"

namespace unplug::engine {
namespace {

constexpr int64_t kRows = 400;

class WritingAhead : public testing::SimulatedEngine {
 protected:
  // About a hundred pages, which is three turns of the ring.
  static void Load(Session& session) {
    std::string text;
    for (int64_t id = 0; id < kRows; ++id) text += fmt::format("{0}\t1\t{0:01900}\n", id);
    MemoryInput input(text);
    session.CreateTable("t", fuzz::GeneratedSchema());
    session.CopyFrom(session.OpenTable("t"), {}, input);
    session.Commit();
  }
};

TEST_F(WritingAhead, ServesALoadAndItsRedo) {
  Live([](auto&, Session& session) { Load(session); });
  const uint64_t for_the_load = Hits(Probe::kRingWrittenAhead);
  EXPECT_GT(for_the_load, 20);
  // After a kill the file has its blocks. Those that redo must add do not pass through its ring.
  EXPECT_EQ(RowsAfterRestart("t"), kRows);
  EXPECT_GT(Hits(Probe::kRingWrittenAhead), for_the_load + 20);
  LoseAllUnsynced();
  EXPECT_EQ(RowsAfterRestart("t"), kRows);
}

TEST_F(WritingAhead, LeavesAPageDirtyIfItsWriteFails) {
  Live([](Database& database, auto&) { database.Close(); });
  const faults::DiskState empty = disk_;
  int unnoticed = 0;
  for (uint32_t failing = 20; failing < 80; failing += 3) {
    disk_ = empty;
    bool loaded = false;
    Live(
        [&](Database& database, Session& session) {
          testing::ErrorOf([&] {
            Load(session);
            // Past this the WAL can no longer make up for a page.
            database.Checkpoint();
            loaded = true;
          });
        },
        {{faults::Call::kWrite, faults::InjectedError::kIoError, failing}});
    if (!loaded) continue;
    ++unnoticed;
    LoseAllUnsynced();
    EXPECT_EQ(RowsAfterRestart("t"), kRows) << "write " << failing;
  }
  EXPECT_GT(unnoticed, 0);
}

}  // namespace
}  // namespace unplug::engine
