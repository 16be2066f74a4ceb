#include "fuzz/targets/property/property_trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/search/channel.h"

namespace unplug {
namespace {

using Ending = Simulation::Ending;

constexpr std::chrono::sys_days kFirstStart = std::chrono::year(2020) / 1 / 1;
constexpr std::chrono::minutes kDowntime{1};
constexpr size_t kMaxWordsBytes = 200;

// Closes the store, as the end of a process would.
void End(Simulation& simulation, std::shared_ptr<void>& store) {
  store.reset();
  simulation.DestroyGlobals();
}

}  // namespace

PropertyTrial::PropertyTrial(const PropertyTarget& target, const fuzz::Run& run,
                             const fuzz::TrialContext& context)
    : SimulatedTrial(run, context),
      target_(target),
      trace_(context.trace),
      clock_(kFirstStart.time_since_epoch()) {
  for (const fuzz::Life& life : run.lives) {
    auto& clients = operations_.emplace_back();
    for (const std::vector<fuzz::Operation>& client : life.clients) {
      std::vector<Drawn>& drawn = clients.emplace_back();
      for (const fuzz::Operation& operation : client) {
        detail::Functions::Value value = target.ValueOf(operation);
        std::string words =
            operation.text.empty() ? target.functions().show(value.get()) : operation.text;
        if (words == "<?\?\?>") words = "an operation with no operator<<";
        drawn.push_back({std::move(value), fuzz::OneLine(words, kMaxWordsBytes)});
      }
    }
  }
}

Simulation::Setting PropertyTrial::SettingFor(uint64_t seed) {
  if (target_.has_watchdog()) fuzz::LimitProcessorTime(target_.options().hang_after);
  return {seed, clock_, tally_.probes, trace_};
}

void PropertyTrial::Rewind(faults::Sequence point) {
  while (!history_.empty() && history_.back().at >= point) history_.pop_back();
  for (Begun& begun : history_)
    std::erase_if(begun.promises, [&](const auto& promise) { return promise.first >= point; });
}

Ending PropertyTrial::Recover(Simulation& simulation, faults::Sequence point,
                              std::shared_ptr<void>& store) const {
  detail::Functions::Attempts attempts;
  for (const Begun& begun : history_) {
    if (begun.at >= point) break;
    Progress progress{begun.life, begun.client, begun.at};
    for (const auto& [at, note] : begun.promises) {
      if (at >= point) break;
      progress.promised_at = progress.promised_at.value_or(at);
      progress.notes.push_back(note);
    }
    attempts.emplace_back(std::move(progress), begun.operation->value.get());
  }
  return simulation.Call(Simulation::Role::kRecovery,
                         [&] { store = target_.functions().recover(std::move(attempts)); });
}

void PropertyTrial::RunClient(Simulation& simulation, uint32_t client, void* store) {
  faults::Disk& disk = simulation.disk();
  const uint32_t life = lives_begun_ - 1;
  for (const Drawn& operation : operations_[life][client]) {
    Begun& begun =
        history_.emplace_back(Begun{&operation, life, client, disk.journal().next_sequence()});
    simulation.Say(operation.words);
    simulation.promiser() = [&](std::string_view note) {
      ++tally_.operations[kPromises];
      begun.promises.emplace_back(
          disk.Promise(note.empty() ? operation.words : fuzz::OneLine(note, kMaxWordsBytes)), note);
    };
    const uint64_t first_step = simulation.scheduler().steps();
    simulation.Call(Simulation::Role::kOperation,
                    [&] { target_.functions().run(store, operation.value.get()); });
    simulation.scheduler().Allow(simulation.scheduler().steps() - first_step);
    simulation.promiser() = nullptr;
  }
}

void PropertyTrial::Live(faults::Machine& machine, const fuzz::Life& life) {
  const faults::Sequence start = machine.disk.journal().next_sequence();
  Rewind(start);
  ++lives_begun_;
  Simulation simulation(machine, SettingFor(life.seed));
  std::shared_ptr<void> store;
  if (Recover(simulation, start, store) == Ending::kReturned) {
    machine.disk.Promise("it has started");
    const auto count = static_cast<uint32_t>(life.clients.size());
    std::vector<Task> clients;
    for (uint32_t client = 0; client < count && count > 1; ++client) {
      clients.emplace_back(fmt::format("client {}", client + 1),
                           [&, client] { RunClient(simulation, client, store.get()); });
    }
    if (count == 1) RunClient(simulation, 0, store.get());
  }
  End(simulation, store);
  clock_ = simulation.now() + kDowntime;
  tally_.operations[kFileChanges] +=
      std::ranges::count_if(machine.disk.journal().entries(), [](const faults::EntryPtr& entry) {
        return entry->changes_data() || entry->changes_names();
      });
}

fuzz::Verdict PropertyTrial::CheckState(faults::Machine& machine, const fuzz::CheckedState& crash) {
  Simulation::Setting setting = SettingFor(crash.point);
  setting.checks_count = !crash.lied;
  Simulation simulation(machine, setting);
  std::shared_ptr<void> store;
  const Ending ending = Recover(simulation, crash.point, store);
  machine.disk.Promise("it has recovered");
  End(simulation, store);
  if (ending == Ending::kReturned) return fuzz::Verdict::kWhole;
  return ending == Ending::kThrew ? fuzz::Verdict::kRefused : fuzz::Verdict::kSilentlyWrong;
}

}  // namespace unplug
