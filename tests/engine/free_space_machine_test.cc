// A state machine for the free space map.
#include "engine/fsm/free_space_map.h"
#include "tests/support/lower_engine.h"
#include "tests/support/state_machine.h"

namespace unplug::engine::free_space_machine {
namespace {

using testing::Draw;

// With four leaves a page, this takes all three levels.
constexpr uint32_t kBlocks = 37;

struct Model {
  std::array<uint32_t, kBlocks> steps{};
  bool complete = true;  // the upper levels hide no room
};

struct System : testing::LowerEngine {
  System(faults::Machine& /*machine*/, Env& env) : LowerEngine(env, 8), map(client, *relation) {
    client.ExtendTo(relation->main(), BlockNumber{kBlocks});
    map.RecordRange(BlockNumber{0}, kBlocks, 0);
  }

  void Check(const Model& model) {
    const uint32_t most = std::ranges::max(model.steps);
    RC_ASSERT(!map.Search(size_t{most + 1} * kFreeSpaceStep));
    if (most == 0) return;
    const std::optional<BlockNumber> block = map.Search(size_t{most} * kFreeSpaceStep);
    if (model.complete) RC_ASSERT(block.has_value());
    if (block) RC_ASSERT(model.steps.at(Raw(*block)) == most);
  }

  FreeSpaceMap map;
};

using Machine = testing::StateMachine<Model, System>;

Machine::Step Claim(uint32_t steps) {
  return {fmt::format("claim all blocks with {} steps", steps),
          [=](const Model& model, System& system) {
            system.map.Propagate();
            std::set<BlockNumber> claimed;
            while (const auto block = system.map.Claim(size_t{steps} * kFreeSpaceStep))
              RC_ASSERT(model.steps.at(Raw(*block)) >= steps && claimed.insert(*block).second);
            RC_ASSERT(std::ssize(claimed) == std::ranges::count_if(model.steps, [=](uint32_t has) {
                        return has >= steps;
                      }));
          },
          [=](Model& model) {
            std::ranges::replace_if(model.steps, [=](uint32_t has) { return has >= steps; }, 0);
            model.complete = true;
          }};
}

Machine::Step Damage(uint32_t page, uint32_t node, uint32_t value) {
  return {fmt::format("set inner node {} of page {} to {}", node, page, value),
          [=](const Model&, System& system) {
            Pin pin = system.client.Read(system.unlogged(), BlockNumber{page});
            pin.Lock(LatchMode::kExclusive);
            pin.page()[FreeSpaceNodeOffset(4, node)] = static_cast<uint8_t>(value);
            pin.MarkDirty();
          },
          [](Model& model) { model.complete = false; }};
}

Machine::Step Next() {
  const uint32_t block = Draw(0, kBlocks - 1);
  const uint32_t count = Draw(1, kBlocks - block);
  const uint32_t steps = Draw(0, 250);
  switch (Draw(0, 4)) {
    case 0:
      return {fmt::format("record {} steps for block {}", steps, block),
              [=](const Model&, System& system) {
                system.map.Record(BlockNumber{block}, size_t{steps} * kFreeSpaceStep);
              },
              [=](Model& model) {
                model.complete &= std::exchange(model.steps.at(block), steps) >= steps;
              }};
    case 1:
      return {fmt::format("record {} steps for {} blocks from {}", steps, count, block),
              [=](const Model&, System& system) {
                system.map.RecordRange(BlockNumber{block}, count, size_t{steps} * kFreeSpaceStep);
              },
              [=](Model& model) { std::fill_n(&model.steps.at(block), count, steps); }};
    case 2:
      return {"propagate", [](const Model&, System& system) { system.map.Propagate(); },
              [](Model& model) { model.complete = true; }};
    case 3:
      return Claim(steps + 1);
    default:
      return Damage(block % 14, count % 3 + 1, steps);
  }
}

TEST(StateMachine, FreeSpaceMap) { Machine::Expect({}, Next); }

}  // namespace
}  // namespace unplug::engine::free_space_machine
