#include "fuzz/libfuzzer/mutator.h"

#include <algorithm>

#include "fuzz/case/case_file.h"
#include "fuzz/search/nearby.h"

namespace unplug::fuzz {
namespace {

using faults::Random;
using Operations = std::vector<Operation>;

constexpr size_t kMaxLives = 5;
constexpr size_t kMaxClients = 20;
constexpr size_t kMaxOperations = 400;
constexpr uint64_t kMaxStatesPerLife = 200;
constexpr uint64_t kFreshOdds = 2;
constexpr int kMaxAttempts = 8;

template <typename Items>
auto& Any(Items& items, Random& random) {
  return items[random.Below(items.size())];
}

template <typename Items>
auto AnyPlace(Items& items, Random& random) {
  return items.begin() + static_cast<ptrdiff_t>(random.Below(items.size() + 1));
}

template <typename Items>
void EraseSome(Items& items, uint64_t most, Random& random) {
  const auto first = AnyPlace(items, random);
  const auto count = static_cast<ptrdiff_t>(random.Between(1, most));
  items.erase(first, first + std::min(count, items.end() - first));
}

Operations Stretch(const Life& life, Random& random) {
  if (life.clients.empty()) return {};
  const Operations& client = random.Pick(life.clients);
  if (client.empty()) return {};
  const size_t first = random.Below(client.size());
  const size_t count = random.Between(1, std::min<size_t>(client.size() - first, 6));
  return {&client[first], &client[first] + count};
}

void Resize(const Target& target, Operation& operation, Random& random) {
  const size_t place = random.Below(operation.arguments.size());
  uint32_t& argument = operation.arguments.at(place);
  if (place == kSizedArguments) {
    argument = static_cast<uint32_t>(random.Next());
  } else {
    argument = random.Pick(std::array{argument / 2, argument + 1, argument * 2, 1U});
  }
  target.Redraw(operation);
}

void EditOperations(const Target& target, Life& life, const Life& donor, Random& random) {
  if (life.clients.empty() || random.OneIn(8)) life.clients.emplace_back();
  Operations& client = Any(life.clients, random);
  const uint64_t edit = random.Below(6);
  if (edit < 2) {
    // From the same life too, since races are between clients that do the same.
    const Operations stretch = Stretch(edit == 0 ? life : donor, random);
    client.insert(AnyPlace(client, random), stretch.begin(), stretch.end());
  } else if (edit == 2) {
    EraseSome(client, 6, random);
  } else if (edit == 3) {
    EraseSome(life.clients, 2, random);
  } else if (!client.empty()) {
    Operation& operation = Any(client, random);
    edit == 4 ? Resize(target, operation, random) : std::swap(operation, Any(client, random));
  }
}

void EditInjections(Run& run, Life& life, const Life& donor, Random& random) {
  if (!donor.injections.empty() && random.OneIn(2)) {
    const faults::Injection& added = life.injections.emplace_back(random.Pick(donor.injections));
    run.faults.Add(FaultOf(added.call, added.error));
  } else if (!life.injections.empty() && random.OneIn(2)) {
    uint32_t& first = Any(life.injections, random).first;
    first = static_cast<uint32_t>(random.Between(first / 2, first + 8));
  } else {
    EraseSome(life.injections, 2, random);
  }
}

void Edit(const Target& target, Run& run, const Run& donor, Random& random) {
  Life& life = Any(run.lives, random);
  const Life& other = random.Pick(donor.lives);
  switch (random.Below(12)) {
    case 0:
      life.schedule = other.schedule;
      break;
    case 1:
      life.schedule.seed = random.Next();
      break;
    case 2:
      life.crash_points = other.crash_points;
      life.states_per_point = other.states_per_point;
      break;
    case 3:
      EditInjections(run, life, other, random);
      break;
    case 4:
      for (const auto& [name, value] : donor.knobs) {
        if (random.OneIn(4)) run.knobs[name] = value;
      }
      break;
    case 5: {
      const faults::Fault fault = random.Pick(faults::kFaults);
      run.faults.Has(fault) ? run.faults.Remove(fault) : run.faults.Add(fault);
      break;
    }
    case 6:
      // Clients that do the same again after a crash, or something new.
      run.lives.insert(AnyPlace(run.lives, random), Life(random.OneIn(2) ? life : other));
      break;
    case 7:
      if (run.lives.size() > 1) EraseSome(run.lives, 1, random);
      break;
    default:
      EditOperations(target, life, other, random);
  }
}

}  // namespace

std::optional<Run> Mutator::Admit(Run run) const {
  run = Nearby(std::move(run), 0, 0);
  run.faults = run.faults & limits_.faults;
  run.profile = limits_.profile;
  run.omitted_sync = limits_.omitted_sync;
  for (Life& life : run.lives) {
    if (life.clients.size() > kMaxClients) return std::nullopt;
    life.aim.reset();
    life.other_disk_crashes.reset();
    life.crash_points = std::max(life.crash_points, 1U);
    life.states_per_point = std::max(life.states_per_point, 1U);
    if (uint64_t{life.crash_points} * life.states_per_point > kMaxStatesPerLife)
      return std::nullopt;
    std::erase_if(life.injections, [&](const faults::Injection& injection) {
      return !run.faults.Has(FaultOf(injection.call, injection.error));
    });
    for (Operations& client : life.clients)
      std::erase_if(client, [&](const Operation& one) { return !target_.Generates(one); });
  }
  if (run.lives.empty() || run.lives.size() > kMaxLives || run.operation_count() > kMaxOperations)
    return std::nullopt;
  try {
    target_.Validate(run);
  } catch (const BadCase&) {
    return std::nullopt;
  }
  return run;
}

std::optional<Run> Mutator::Read(std::string_view text) const try {
  return Admit(ParseCase(text, target_.info().operations).run);
} catch (const BadCase&) {
  return std::nullopt;
}

Run Mutator::Mutate(const Run& run, uint64_t seed, size_t new_life) const {
  Run donor = Fresh(seed);
  Random random(seed);
  if (random.OneIn(kFreshOdds)) return donor;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Run mutant = run;
    mutant.seed = seed;
    const auto kept = static_cast<ptrdiff_t>(std::min(new_life, run.lives.size() - 1));
    mutant.lives.erase(mutant.lives.begin(), mutant.lives.begin() + kept);
    for (uint64_t edits = random.Between(1, 6); edits > 0; --edits)
      Edit(target_, mutant, donor, random);
    // Or a life that is left as it was would have the same crash states judged again.
    for (Life& life : mutant.lives) life.seed = random.Next();
    mutant.lives.insert(mutant.lives.begin(), run.lives.begin(), run.lives.begin() + kept);
    if (std::optional<Run> admitted = Admit(std::move(mutant))) return std::move(*admitted);
  }
  return donor;
}

Run Mutator::CrossOver(const Run& first, const Run& second, uint64_t seed) const {
  Random random(seed);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Run child = first;
    child.seed = seed;
    if (random.OneIn(2)) child.faults = second.faults;
    for (const auto& [name, value] : second.knobs) {
      if (random.OneIn(3)) child.knobs[name] = value;
    }
    for (Life& life : child.lives) {
      const Life& other = random.Pick(second.lives);
      if (random.OneIn(3)) life = other;
      for (Operations& client : life.clients) {
        if (!other.clients.empty() && random.OneIn(3)) client = random.Pick(other.clients);
      }
      life.seed = random.Next();
      life.schedule.seed = random.Next();
    }
    if (std::optional<Run> admitted = Admit(std::move(child))) return std::move(*admitted);
  }
  return Fresh(seed);
}

}  // namespace unplug::fuzz
