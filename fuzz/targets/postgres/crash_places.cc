#include "fuzz/targets/postgres/crash_places.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/targets/postgres/cluster_image.h"

namespace unplug::fuzz::postgres {

using faults::Entry;
using faults::Sequence;

CrashPlaces PlacesOf(const faults::ProcessRecording& recording) {
  constexpr uint64_t kBytesOfLargeFile = uint64_t{8} << 20;
  constexpr uint64_t kPageBytes = 8192;
  constexpr uint64_t kBytesNearEdge = 24;  // too few for a header
  std::vector<Sequence> checkpoints;
  std::set<std::string> large_files;
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    const std::string& file = recording.OriginOf(entry->sequence).file;
    if (entry->kind == Entry::Kind::kSync && file.ends_with(kControlFile))
      checkpoints.push_back(entry->sequence);
  }
  for (const faults::Inode file : recording.end.Files()) {
    const faults::Node& node = recording.end.Get(file);
    if (node.content.length() >= kBytesOfLargeFile) large_files.insert(node.label);
  }

  CrashPlaces places;
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    const faults::Origin& origin = recording.OriginOf(entry->sequence);
    if (entry->kind == Entry::Kind::kPromise || origin.call.empty()) continue;
    // The other forks of a large table count as large too.
    const bool is_large = large_files.contains(origin.file) ||
                          large_files.contains(origin.file.substr(0, origin.file.rfind('_')));
    const bool ends_near_edge =
        entry->kind == Entry::Kind::kWrite &&
        (entry->offset + entry->length) % kPageBytes > kPageBytes - kBytesNearEdge;
    const std::string call = fmt::format(
        "{} of {}{}{}{}", origin.call, is_large ? "large " : "", KindOfFile(origin.file),
        entry->kind == Entry::Kind::kResize && entry->file_length_after > 0 ? " in part" : "",
        ends_near_edge ? " to just short of a page's end" : "");
    if (entry->kind != Entry::Kind::kSync) places[{"after " + call}].push_back(entry->sequence + 1);
    if (origin.stalled_at == faults::kNever) continue;
    const auto [begin, end] = std::minmax(origin.stalled_at, entry->sequence);
    const auto checkpoint = std::ranges::lower_bound(checkpoints, begin);
    if (checkpoint != checkpoints.end() && *checkpoint < end)
      places[{"after a checkpoint that overtakes " + call, origin.stack}].push_back(*checkpoint +
                                                                                    1);
  }
  return places;
}

}  // namespace unplug::fuzz::postgres
