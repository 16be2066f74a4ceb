#include "fuzz/targets/driver/generator.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/search/draw.h"

namespace unplug::fuzz::driver {
namespace {

using enum OperationKind;

// The answer to a read must fit into the longest line that the recorder takes.
constexpr uint64_t kMostBytesOfRun = 6 << 20;
constexpr uint32_t kMostKeysAtOnce = 500;
// With its key and its quotes.
constexpr uint32_t kBytesBesideValue = 16;

// Half of the values are one letter over and over, which a store may compress. Their starts tell
// them apart.
std::string MakeValue(uint32_t bytes, faults::Random& random) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  constexpr uint32_t kBytesOfStart = 12;
  std::string value(bytes, 'x');
  const size_t varied = random.OneIn(2) ? bytes : std::min(bytes, kBytesOfStart);
  for (size_t index = 0; index < varied; ++index) value[index] = random.Pick(kLetters);
  return value;
}

// How one run's operations lean.
struct Mix {
  std::vector<Operation> kinds;  // each as often as its weight
  uint32_t keys = 0;
  uint32_t keys_at_once = 0;
  uint32_t value_bytes = 0;
  uint32_t odds_of_other_size = 0;
  uint64_t bytes_left = kMostBytesOfRun;
};

Mix DrawMix(const StoreScenario& scenario) {
  Mix mix{.keys = DrawFrom<uint32_t>({2, 8, 40, 300, 5000}),
          .keys_at_once = DrawScaled(1, std::min(scenario.keys_per_write, kMostKeysAtOnce)),
          .value_bytes = DrawFrom<uint32_t>({8, 60, 60, 400, 1500, 9000}),
          .odds_of_other_size = DrawFrom<uint32_t>({2, 8, 1000})};
  const auto add = [&](const Operation& operation, std::initializer_list<uint32_t> weights) {
    mix.kinds.insert(mix.kinds.end(), DrawFrom(weights), operation);
  };
  // With few kinds, each meets each other one often.
  add(OperationOf(kWrite), {12, 24, 48});
  add(OperationOf(kDelete), {0, 4, 16});
  add(OperationOf(kRead), {0, 1, 4});
  add(OperationOf(kReopen), {0, 0, 0, 1});
  for (uint32_t action = 0; action < scenario.actions.size(); ++action)
    add(OperationOf(kAction, {action}), {0, 0, 1, 2, 6});
  return mix;
}

// A store adds a header of its own, so the sizes at an edge scatter below it.
uint32_t DrawValueBytes(const Mix& mix, uint32_t most) {
  if (!DrawOneIn(mix.odds_of_other_size)) return DrawBetween(mix.value_bytes / 2, mix.value_bytes);
  if (DrawOneIn(6)) return DrawFrom<uint32_t>({0, 1, most});
  if (DrawOneIn(2)) return DrawScaled(0, most);
  const uint32_t edge = DrawFrom<uint32_t>({512, 4096}) << DrawScaled(0, 4);
  return edge + 1 - DrawScaled(0, 100);
}

Operation DrawOperation(Mix& mix, const StoreScenario& scenario) {
  Operation operation = mix.kinds[DrawBetween(0, static_cast<uint32_t>(mix.kinds.size()) - 1)];
  if (operation.kind > static_cast<uint32_t>(kDelete)) return operation;
  const bool deletes = operation.kind == static_cast<uint32_t>(kDelete);
  const uint64_t bytes =
      std::min<uint64_t>({deletes ? 0 : DrawValueBytes(mix, scenario.value_bytes),
                          scenario.value_bytes, mix.bytes_left});
  // Large values come one or a few at a time.
  const uint64_t keys = std::clamp<uint64_t>(mix.bytes_left / 32 / (bytes + kBytesBesideValue), 1,
                                             DrawScaled(1, mix.keys_at_once));
  mix.bytes_left -= std::min(mix.bytes_left, keys * (bytes + kBytesBesideValue));
  operation.arguments = {DrawBetween(0, mix.keys - 1), static_cast<uint32_t>(keys - 1),
                         static_cast<uint32_t>(bytes), static_cast<uint32_t>(DrawSeed())};
  return operation;
}

}  // namespace

Operation OperationOf(OperationKind kind, std::array<uint32_t, 4> arguments) {
  return {static_cast<uint32_t>(kind), arguments};
}

Request RequestOf(const Operation& operation, const StoreScenario& scenario) {
  const auto [first, further_keys, bytes, seed] = operation.arguments;
  const auto kind = static_cast<OperationKind>(operation.kind);
  if (kind == kRead) return {Request::Kind::kRead};
  if (kind == kAction)
    return {.kind = Request::Kind::kAction, .action = scenario.actions.at(first)};
  Request request{Request::Kind::kWrite};
  faults::Random random(seed);
  const uint64_t stride = random.Pick(std::array{1, 1, 7, 61});
  const uint32_t keys = std::min({further_keys, scenario.keys_per_write - 1, kMostKeysAtOnce}) + 1;
  for (uint64_t index = 0; index < keys; ++index) {
    std::optional<std::string>& value =
        request.changes[fmt::format("k{:05}", first + index * stride)];
    if (kind == kWrite && (index == 0 || !random.OneIn(8)))
      value = MakeValue(std::min(bytes, scenario.value_bytes), random);
  }
  return request;
}

Workload DrawWorkload(uint64_t seed, const StoreScenario& scenario) {
  return DrawWithSeed(seed, [&] {
    Workload workload{{{kClosesKnob, DrawBetween(0, 1)}}};
    for (const auto& [name, values] : scenario.knobs)
      workload.knobs[name] = DrawBetween(0, static_cast<uint32_t>(values.size()) - 1);
    Mix mix = DrawMix(scenario);
    workload.lives.resize(DrawFrom<uint32_t>({1, 1, 2, 2, 3, 4}));
    for (Clients& clients : workload.lives) {
      // A life with no clients only recovers, and is crashed in the midst of that.
      if (&clients != &workload.lives.front() && DrawOneIn(6)) continue;
      clients.resize(DrawOneIn(2) ? scenario.clients : DrawScaled(1, scenario.clients));
      for (uint32_t left = DrawScaled(6, 200); left > 0; --left)
        clients[left % clients.size()].push_back(DrawOperation(mix, scenario));
    }
    return workload;
  });
}

void RefineRun(Run& run, const StoreScenario& scenario) {
  faults::Random random(~run.seed);
  // Each state of a server takes a start of that.
  const bool are_states_dear = !scenario.programs.server.empty();
  for (Life& life : run.lives) {
    life.schedule = {.seed = life.schedule.seed,
                     .slow_place_odds = random.Pick(std::array<uint32_t, 5>{0, 0, 0, 4, 12})};
    life.crash_points = are_states_dear ? 6 : random.Pick(std::array<uint32_t, 3>{8, 16, 40});
    life.states_per_point = are_states_dear ? 1 : random.Pick(std::array<uint32_t, 3>{1, 2, 4});
  }
}

}  // namespace unplug::fuzz::driver
