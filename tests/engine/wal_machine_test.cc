// A state machine for the WAL.
#include "engine/wal/wal_reader.h"
#include "faults/model/plan_chooser.h"
#include "tests/support/lower_engine.h"
#include "tests/support/state_machine.h"

namespace unplug::engine::wal_machine {
namespace {

using testing::Draw;

struct Model {
  std::vector<std::string> records;  // since the last checkpoint
  size_t flushed = 0;
};

struct System : testing::LowerEngine {
  System(faults::Machine& machine, Env& env)
      : LowerEngine(env, 1), disk(machine.disk), redo{control.redo, control.redo_previous_crc} {}

  std::vector<std::string> ReadAfter(const faults::DiskState& crashed) {
    std::vector<std::string> records;
    faults::Machine machine(fibers, crashed);
    RC_ASSERT(!machine.scheduler.Run([&] {
      fuzz::SimEnv env(machine, {});
      DataDirectory after(env);
      WalReader reader(after, control.geometry.wal_segment_bytes, redo);
      while (const std::optional<WalRecord> record = reader.Next()) {
        if (record->type != RecordType::kFlushMark) records.emplace_back(AsText(record->body));
      }
    }));
    return records;
  }

  // A power loss leaves a prefix of the records, with all that were flushed.
  void Check(const Model& model) {
    disk.journal().Advance(state, disk.journal().next_sequence());
    for (const faults::CrashPlan& plan : ChoosePlans(state, faults::kHonestFaults, 3, random)) {
      const std::vector<std::string> records = ReadAfter(ApplyCrash(state, plan));
      RC_ASSERT(records.size() >= model.flushed && records.size() <= model.records.size());
      RC_ASSERT(std::equal(records.begin(), records.end(), model.records.begin()));
    }
  }

  const faults::Disk& disk;
  WalPosition redo;
  faults::DiskState state{faults::kPosix};
  faults::FiberPool fibers;
  faults::Random random{1};
};

using Machine = testing::StateMachine<Model, System>;

Machine::Step Next() {
  const uint32_t choice = Draw(0, 7);
  if (choice == 6) {
    return {"flush", [](const Model&, System& system) { system.wal.Flush(system.wal.end()); },
            [](Model& model) { model.flushed = model.records.size(); }};
  }
  if (choice == 7) {
    return {"checkpoint, and recycle",
            [](const Model&, System& system) {
              system.redo = system.wal.BeginCheckpoint();
              system.wal.Flush(system.redo.lsn);
              system.wal.FinishCheckpoint(system.redo.lsn);
            },
            [](Model& model) { model = {}; }};
  }
  // Some sizes bring records to the same offsets in every segment.
  const std::array<uint32_t, 3> sizes = {Draw(0, 100), 2048 - sizeof(RecordHeader),
                                         Draw(0, 18'000)};
  const std::string body(sizes.at(choice % 3), static_cast<char>(Draw('a', 'z')));
  return {fmt::format("append {} bytes", body.size()),
          [=](const Model&, System& system) {
            system.wal.MakeRoom();
            system.wal.Append({.type = RecordType::kCreate, .body = AsBytes(body)});
          },
          [=](Model& model) { model.records.push_back(body); }};
}

TEST(StateMachine, Wal) { Machine::Expect({}, Next); }

}  // namespace
}  // namespace unplug::engine::wal_machine
