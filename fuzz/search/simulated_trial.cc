#include "fuzz/search/simulated_trial.h"

#include <fmt/format.h>

namespace unplug::fuzz {
namespace {

// Each line of the target's source is a stack of its own.
faults::StackId StackAt(std::source_location where) {
  return static_cast<faults::StackId>(faults::Mix(faults::Hash(where.file_name()), where.line()));
}

std::string_view CallFor(const faults::Entry& entry) {
  // By Entry::Kind.
  constexpr std::array kCalls = {"write",  "truncate", "create", "link",
                                 "unlink", "rename",   "fsync",  "promise"};
  return kCalls.at(static_cast<size_t>(entry.kind));
}

}  // namespace

Recording RecordingOf(const std::shared_ptr<const faults::Disk>& disk,
                      const faults::Scheduler& scheduler) {
  const auto origin_of = [&disk = *disk, &scheduler](faults::Sequence entry) {
    const auto [task, where] = disk.CallerOf(entry);
    const faults::Entry& made = disk.journal().At(entry);
    const bool is_promise = made.kind == faults::Entry::Kind::kPromise;
    return faults::Origin{CallFor(made), is_promise ? faults::StackId() : StackAt(where),
                          scheduler.NameOf(task)};
  };
  const auto frames_of = [&disk = *disk](faults::StackId stack) -> std::vector<faults::Frame> {
    for (const faults::EntryPtr& entry : disk.journal().entries()) {
      const std::source_location where = disk.CallerOf(entry->sequence).where;
      if (where.line() > 0 && StackAt(where) == stack) return {{"", faults::Describe(where)}};
    }
    return {};
  };
  return {.journal = {disk, &disk->journal()},
          .origin_of = origin_of,
          .frames_of = frames_of,
          .end = {disk, &disk->cache()},
          .hits = disk->hits()};
}

RecordingPtr SimulatedTrial::RunOn(const std::shared_ptr<faults::Machine>& machine,
                                   const std::function<void()>& main) {
  faults::Scheduler& scheduler = machine->scheduler;
  faults::Disk& disk = machine->disk;
  disk.OmitSyncs(run_.omitted_sync);
  if (const TraceSink& trace = context_.trace) {
    disk.Listen([&](const faults::EntryPtr& entry, const auto&) {
      if (!scheduler.failed()) trace(EventFor(*entry, disk.cache(), scheduler));
    });
    scheduler.OnFailure([&](const faults::Failure& failure) {
      trace(EventFor(failure, scheduler.steps(), scheduler.NameOf(scheduler.current())));
    });
  }
  std::optional<faults::Failure> failure = scheduler.Run(main);
  if (context_.note_feature)
    std::ranges::for_each(scheduler.contacts().pairs(), context_.note_feature);
  const auto recording = std::make_shared<Recording>(RecordingOf({machine, &disk}, scheduler));
  recording->judge = {std::shared_ptr<void>(), static_cast<Judge*>(this)};
  recording->failure = std::move(failure);
  recording->digest = scheduler.digest();
  return recording;
}

RecordingPtr SimulatedTrial::Record(const LifeStart& start, const Life& life) {
  const auto machine = std::make_shared<faults::Machine>(context_.fibers, start.disk, life.schedule,
                                                         life.injections);
  return RunOn(machine, [&] { Live(*machine, life); });
}

CheckResult SimulatedTrial::Check(const CheckedState& state) {
  const auto machine = std::make_shared<faults::Machine>(context_.fibers, state.disk);
  CheckResult result;
  result.recovery = RunOn(machine, [&] { result.verdict = CheckState(*machine, state); });
  result.failure = result.recovery->failure;
  result.rejected = result.failure.has_value();
  return result;
}

}  // namespace unplug::fuzz
