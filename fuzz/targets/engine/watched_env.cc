#include "fuzz/targets/engine/watched_env.h"

namespace unplug::fuzz {

WatchedEnv::WatchedEnv(faults::Scheduler& scheduler, faults::Disk& disk,
                       const engine::DatabaseOptions& engine_options, SimEnv::Options options)
    : durability_(disk.journal().start(), engine_options.wal.page_images),
      buffers_(disk.cache(), engine_options.geometry),
      env_(scheduler, disk, WithWatches(scheduler, std::move(options))) {
  disk.Listen([this, &scheduler, &disk](const faults::EntryPtr& entry,
                                        const std::vector<faults::Block>& overwritten) {
    const auto checks = [&] {
      durability_.OnEntry(entry, disk.cache());
      buffers_.OnEntry(*entry, overwritten);
      halt_.OnEntry(scheduler.current(), *entry, disk.cache());
    };
    Watch(scheduler, checks, /*in_engine=*/true);
  });
}

SimEnv::Options WatchedEnv::WithWatches(faults::Scheduler& scheduler, SimEnv::Options options) {
  options.observer = [this, &scheduler, other = options.observer](const format::Event& event,
                                                                  engine::Where where) {
    const auto checks = [&] {
      if (other) other(event, where);
      buffers_.OnEvent(scheduler.current(), event);
      locks_.OnEvent(scheduler.current(), event);
      snapshots_.OnEvent(scheduler.current(), event);
      halt_.OnEvent(scheduler.current(), event);
      durability_.OnEvent(event);
    };
    if (event.kind == format::EventKind::kExtend) extended_blocks_ += event.count;
    if (event.kind == format::EventKind::kSnapshot) ++snapshots_taken_;
    scheduler.At(where);
    Watch(scheduler, checks, /*in_engine=*/true);
  };
  return options;
}

void WatchedEnv::CheckIdle(faults::TaskId task) const {
  buffers_.CheckIdle(task);
  locks_.CheckIdle(task);
}

void WatchedEnv::CheckEnd() {
  halt_.CheckEnd();
  locks_.CheckAllIdle();
  buffers_.CheckAllIdle();
  const engine::Statistics& statistics = env_.statistics();
  const auto expect = [](const char* what, uint64_t counted, uint64_t happened) {
    if (counted != happened)
      throw oracle::Violation("assertion", "the statistics count {} {}, and there were {}", counted,
                              what, happened);
  };
  uint64_t extends = 0;
  for (size_t context = 0; context < engine::kIoContextNames.size(); ++context) {
    extends += statistics.Get(static_cast<engine::IoContext>(context), engine::IoCount::kExtends);
  }
  expect("new blocks", extends, extended_blocks_);
  expect("snapshots", statistics.Get(engine::Activity::kSnapshotsTaken), snapshots_taken_);
  for (size_t event = 0; event < engine::kWaitEventNames.size(); ++event) {
    expect("waiting tasks", statistics.Get(static_cast<engine::WaitEvent>(event)).waiting, 0);
  }
}

}  // namespace unplug::fuzz
