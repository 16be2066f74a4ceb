#include "fuzz/targets/program/confirmation.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/process/kernel_disk.h"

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
  if (std::ranges::any_of(plan.deviations, [](const faults::Deviation& deviation) {
        return deviation.fate != faults::Fate::kLost;
      }))
    return "a torn write";
  if (PersistsOutOfOrder(court.DiskBefore(incident), plan)) return "reordered writes";
  return std::nullopt;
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
  const KernelDisk disk(filesystem, workshop.scratch.path(), BytesNeeded(journal));
  for (const Sequence at :
       std::set{point, history.MomentOf(history.LastBefore(point) + 1), journal.next_sequence()}) {
    for (const auto neighbour : KernelDisk::kNeighbours) {
      monitor.StopIfInterrupted();
      const Scene scene{disk.Crash(journal, at, neighbour, workshop.store), at,
                        court.SceneOf(defect.incident).first_harm};
      const std::optional<faults::Failure> failure = court.judge().Rule(scene).failure;
      if (!failure || failure->kind != defect.failure.kind) continue;
      return {true, fmt::format("a real {} left this at a power loss before #{}{}: {}", filesystem,
                                at, KernelDisk::kNeighbourWords.at(static_cast<size_t>(neighbour)),
                                failure->seen)};
    }
  }
  return {false, fmt::format("not reproduced on a real {}, which does not make it impossible there",
                             filesystem)};
} catch (const std::system_error& error) {
  return {false, fmt::format("cannot try this on {}: {}", filesystem, error.what())};
}

}  // namespace unplug::fuzz
