// The engine on a simulated disk, one life after another.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "engine/session/session.h"
#include "faults/model/crash_plan.h"
#include "fuzz/targets/engine/sim_env.h"
#include "fuzz/workload/rows.h"

namespace unplug::testing {

// Rows of the generated schema with these ids.
inline engine::RowBatch RowsWithIds(int64_t first, int64_t count, size_t text_bytes = 10) {
  const std::string text(text_bytes, 'x');
  engine::RowBatch batch;
  for (int64_t id = first; id < first + count; ++id) {
    batch.Add(fuzz::GeneratedSchema(),
              {engine::Value::Integer(id), engine::Value(), engine::Value::Text(text)});
  }
  return batch;
}

inline void CreateAndFill(engine::Session& session, const std::string& table, int64_t rows,
                          size_t text_bytes = 10) {
  session.CreateTable(table, fuzz::GeneratedSchema());
  session.Insert(session.OpenTable(table), RowsWithIds(0, rows, text_bytes));
  session.Commit();
}

inline int64_t CountRows(engine::Session& session, const std::string& table) {
  int64_t count = 0;
  for (engine::Cursor cursor(session, session.OpenTable(table)); cursor.Next();) ++count;
  return count;
}

inline void DeleteFrom(engine::Session& session, const std::string& table, int64_t first_id) {
  for (engine::Cursor cursor(session, session.OpenTable(table)); cursor.Next();) {
    if (cursor.row()[0].integer >= first_id) cursor.Delete();
  }
}

// The SQLSTATE and message of the error that `action` throws.
inline std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const engine::Error& error) {
    return std::string(error.sqlstate()) + " " + error.what();
  }
  return "no error";
}

class SimulatedEngine : public ::testing::Test {
 protected:
  // Runs one life, and ends it with a kill.
  void Boot(const std::function<void(engine::Env&)>& body,
            std::vector<faults::Injection> injections = {}) {
    machine_ = std::make_unique<faults::Machine>(fibers_, disk_, faults::Schedule(),
                                                 std::move(injections));
    const auto failure = machine_->scheduler.Run([&] {
      fuzz::SimEnv env(*machine_, {.seed = disk_.next_sequence(), .bug = bug_, .probes = &probes_});
      body(env);
    });
    EXPECT_FALSE(failure) << failure->message;
    machine_->disk.journal().Advance(disk_, machine_->disk.journal().next_sequence());
  }

  void Live(const std::function<void(engine::Database&, engine::Session&)>& body,
            std::vector<faults::Injection> injections = {}) {
    Boot(
        [&](engine::Env& env) {
          engine::Database database(env, options_);
          engine::Session session(database);
          body(database, session);
        },
        std::move(injections));
  }

  int64_t RowsAfterRestart(const std::string& table) {
    int64_t rows = -1;
    Live([&](auto&, engine::Session& session) { rows = CountRows(session, table); });
    return rows;
  }

  void LoseAllUnsynced() {
    disk_ = faults::DiskState(faults::kPosix, disk_.durable(), disk_.next_sequence());
  }

  // Changes a file behind the engine's back.
  void Tamper(const std::string& path, const std::function<void(faults::FileContent&)>& edit) {
    faults::Image image = disk_.Cached();
    edit(image.Edit(image.Resolve(path).value()).content);
    disk_ = faults::DiskState(faults::kPosix, image, disk_.next_sequence());
  }

  uint64_t Hits(format::Probe probe) const { return probes_.at(format::Raw(probe)); }
  uint64_t LengthOf(const std::string& path) const {
    return machine_->disk.cache().FindFile(path)->length();
  }

  engine::DatabaseOptions options_{
      .geometry = {.wal_segment_bytes = 64 * 1024, .free_space_leaves = 8},
      .buffers = 256,
      .background_work = false};
  engine::Bug bug_ = engine::Bug::kNone;
  faults::FiberPool fibers_;
  faults::DiskState disk_{faults::kPosix};
  std::unique_ptr<faults::Machine> machine_;
  fuzz::ProbeCounts probes_{};
};

}  // namespace unplug::testing
