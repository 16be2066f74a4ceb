#include "fuzz/targets/program/confirmation.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/process/kernel_disk.h"
#include "faults/process/playback.h"
#include "fuzz/targets/program/evidence.h"

namespace unplug::fuzz {
namespace {

using faults::KernelDisk;
using faults::Sequence;

// Why no idle image can show it, or nothing.
std::optional<std::string> Obstacle(Court& court, const Incident& incident) {
  const faults::CrashPlan& plan = incident.plan;
  if (court.SceneOf(incident).lied) return "a disk that lies";
  if (court.MetError(incident)) return "a call that fails";
  if (plan.kind != faults::CrashPlan::Kind::kPowerLoss) return "a kill, and no power loss";
  return std::nullopt;
}

// The blocks of the unsynced writes that the crash keeps, up to where it ends their file.
faults::EarlyBlocks BlocksKept(const faults::DiskState& before, const faults::CrashPlan& plan) {
  faults::EarlyBlocks kept;
  auto next = plan.deviations.begin();
  for (const faults::Pending& operation : before.pending()) {
    const faults::Entry& entry = *operation.entry;
    const faults::Deviation* harm =
        next != plan.deviations.end() && next->operation == entry.sequence ? &*next++ : nullptr;
    if (entry.kind != faults::Entry::Kind::kWrite ||
        (harm != nullptr && !harm->is_torn() && !harm->is_cut()))
      continue;
    for (uint64_t at = entry.offset; at < entry.end();
         at += faults::kBlockBytes - at % faults::kBlockBytes) {
      const uint64_t sector = at / faults::kSectorBytes - entry.offset / faults::kSectorBytes;
      if (harm == nullptr || ((!harm->is_torn() || harm->kept_sectors.at(sector)) &&
                              (!harm->is_cut() || at < harm->length)))
        kept[entry.sequence].push_back(at / faults::kBlockBytes);
    }
  }
  return kept;
}

// What to write back early, so that the kernel leaves a state like the defect's. Nothing if the
// failure needs a block to be torn, which only the device itself could do.
std::optional<faults::EarlyBlocks> EarlyBlocksFor(Court& court, const Defect& defect) {
  constexpr int kDraws = 16;
  faults::Profile whole_blocks = *court.scenario().profile;
  whole_blocks.torn_blocks = false;
  const std::optional<faults::CrashPlan> plan = LikeCrashOn(whole_blocks, court, defect, kDraws);
  if (!plan) return std::nullopt;
  return BlocksKept(court.DiskBefore(defect.incident), *plan);
}

// With a block for each name, and for each end of a write.
uint64_t BytesNeeded(const faults::Journal& journal) {
  const faults::Image& start = journal.start().durable();
  uint64_t bytes = start.FileBytes() + 2 * faults::kBlockBytes * start.Files().size();
  for (const faults::EntryPtr& entry : journal.entries())
    bytes += entry->length + 2 * faults::kBlockBytes;
  return bytes;
}

}  // namespace

Confirmation Confirm(Court& court, const Defect& defect, const std::string& filesystem,
                     Workshop& workshop, const Monitor& monitor) try {
  if (const std::optional<std::string> obstacle = Obstacle(court, defect.incident)) {
    return {false,
            fmt::format(
                "cannot try this on {}: it takes {}, which the copy of an idle image never shows",
                filesystem, *obstacle)};
  }
  const faults::Journal& journal = court.recording().journal;
  History& history = court.history();
  const Sequence point = defect.incident.point;
  const std::optional<faults::EarlyBlocks> early = EarlyBlocksFor(court, defect);
  // Each try is a point, and the blocks that are written back before it.
  std::vector<std::pair<Sequence, faults::EarlyBlocks>> tries;
  for (const Sequence at :
       std::set{point, history.MomentOf(history.LastBefore(point) + 1), journal.next_sequence()})
    tries.emplace_back(at, faults::EarlyBlocks());
  if (early && !early->empty()) tries.emplace(tries.begin() + 1, point, *early);
  const KernelDisk disk(filesystem, workshop.scratch.path(), BytesNeeded(journal));
  for (const auto& [at, blocks] : tries) {
    const auto play = [&](const faults::Descriptor& /*mount*/, const faults::Descriptor& root) {
      Play(journal, at, root.get(), blocks);
    };
    for (const auto neighbour : KernelDisk::kNeighbours) {
      monitor.StopIfInterrupted();
      const Scene scene{disk.Crash(journal.start().durable(), play, neighbour, workshop.store), at,
                        court.SceneOf(defect.incident).first_harm};
      const std::optional<faults::Failure> failure = court.judge().Rule(scene).failure;
      if (!failure || failure->kind != defect.failure.kind) continue;
      return {true,
              fmt::format("a real {} left this at a power loss before #{}{}{}: {}", filesystem, at,
                          blocks.empty() ? "" : ", once some blocks had been written back early",
                          KernelDisk::kNeighbourWords.at(static_cast<size_t>(neighbour)),
                          failure->seen)};
    }
  }
  if (!early)
    return {false, fmt::format("cannot try this on {}: it takes a write that is torn within a "
                               "block, which the copy of an idle image never shows",
                               filesystem)};
  return {false, fmt::format("not reproduced on a real {}, which does not make it impossible there",
                             filesystem)};
} catch (const std::system_error& error) {
  return {false, fmt::format("cannot try this on {}: {}", filesystem, error.what())};
}

}  // namespace unplug::fuzz
