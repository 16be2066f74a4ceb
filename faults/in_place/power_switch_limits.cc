// The part of the power switch that keeps its memory, its scratch space and its open files bounded.

#include <fmt/format.h>
#include <sys/resource.h>

#include <filesystem>

#include "faults/in_place/power_switch.h"
#include "faults/system/scratch_directory.h"

namespace unplug::faults {
namespace {

constexpr size_t kMaxRecords = 600'000;
constexpr uint64_t kMaxHeldBytes = uint64_t{4} << 30;
// Each sync of a directory goes through all pending operations. Beyond so many, those that Linux
// would long have written back are taken for durable.
constexpr size_t kManyRecords = 60'000;
constexpr std::chrono::minutes kOldAge{1};
// What may pile up before the first compaction, and beyond twice what the last one has left.
constexpr PartialTracker::Load kSlack = {.records = 1024, .open_files = 64, .bytes = 16 << 20};

bool Exceeds(const PartialTracker::Load& load, const PartialTracker::Load& limits) {
  return load.records > limits.records || load.open_files > limits.open_files ||
         load.bytes > limits.bytes;
}

}  // namespace

// Removed files stay on their own file system while we hold them, and must not fill it.
PartialTracker::Load PowerSwitch::LimitsFor(const std::vector<std::string>& directories) {
  uint64_t free = std::filesystem::space(ScratchParent()).available;
  for (const std::string& directory : directories)
    free = std::min<uint64_t>(free, std::filesystem::space(directory).available);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return {kMaxRecords, files.rlim_max / 4, std::min(kMaxHeldBytes, free / 4)};
}

void PowerSwitch::CompactIfDue() {
  PartialTracker::Load load = tracker_->load();
  load.records += authors_.size();
  if ((options_.compacts_always && !recorder_.has_calls_under_way()) || Exceeds(load, compacts_at_))
    recorder_.BetweenCalls([&] { Compact(); });
}

void PowerSwitch::Compact() {
  NoteUnrecordedChanges();
  tracker_->Compact();
  const std::vector<Pending>& pending = tracker_->disk().pending();
  const size_t before = pending.size();
  if (tracker_->load().records > kManyRecords) {
    const auto long_ago = std::chrono::steady_clock::now() - kOldAge;
    tracker_->WriteBack([&](const Entry& entry) {
      return !entry.mapped && authors_.at(entry.sequence).origin.time < long_ago;
    });
    if (pending.size() < before) tracker_->Compact();
  }
  while (Exceeds(tracker_->load(), limits_) && !pending.empty()) {
    const Sequence middle = pending[pending.size() / 2].entry->sequence;
    tracker_->WriteBack([&](const Entry& entry) { return entry.sequence <= middle; });
    tracker_->Compact();
  }
  written_back_ += before - pending.size();
  std::erase_if(authors_, [&](const auto& author) {
    return FindPending(tracker_->disk(), author.first) == nullptr;
  });
  const PartialTracker::Load load = tracker_->load();
  const auto next = [](uint64_t now, uint64_t slack, uint64_t limit) {
    return std::min(2 * now, std::max(now, limit) + limit / 8) + slack;
  };
  compacts_at_ = {next(load.records + authors_.size(), kSlack.records, 2 * limits_.records),
                  next(load.open_files, kSlack.open_files, limits_.open_files),
                  next(load.bytes, std::min(kSlack.bytes, limits_.bytes), limits_.bytes)};
}

std::vector<std::string> PowerSwitch::Warnings() const {
  std::vector<std::string> warnings;
  if (written_back_ > 0)
    warnings.push_back(fmt::format(
        "so much work was unsynced that its oldest {} operations were taken for written back; "
        "unplug holds at most {} MiB, and {} removed files, which is a quarter of `ulimit -Hn`",
        written_back_, limits_.bytes >> 20, limits_.open_files));
  for (const std::string& path : tracker_->oversized_files())
    warnings.push_back(fmt::format(
        "a mapping or a truncation of {} was taken for durable, since it covers more than {} MiB",
        path, limits_.bytes / 2 >> 20));
  for (const std::string_view what : recorder_.refused())
    warnings.push_back(fmt::format("{} was refused, since it cannot be recorded", what));
  return warnings;
}

}  // namespace unplug::faults
