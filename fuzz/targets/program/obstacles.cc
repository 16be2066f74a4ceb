#include "fuzz/targets/program/obstacles.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/performance.h"

namespace unplug::fuzz {
namespace {

std::vector<std::string> FilesOutside(const Court& court, bool synced) {
  std::vector<std::string> paths;
  for (const faults::OutsideFiles::Left& file : court.recording().files_outside) {
    if (file.was_synced == synced && !court.scenario().ignore.HasOutside(file.path))
      paths.push_back(file.path);
  }
  return paths;
}

std::string DescribeOutside(std::string_view how, const std::vector<std::string>& paths) {
  return fmt::format(
      "data lies outside the disk under test, where no crash touches it: {} {}; keep it in "
      "$UNPLUG_DIR, or name it with --ignore if it does not matter",
      how, SomePaths(paths));
}

}  // namespace

std::vector<std::string> ObstaclesOf(Court& court) {
  const faults::Recording& recording = court.recording();
  std::vector<std::string> obstacles;
  if (recording.ran_out_of_space) obstacles.emplace_back(kOutOfSpace);
  // After an injected error, a program may well hang.
  if (recording.strike) return obstacles;
  if (court.scenario().picks_promises && court.history().Lines(court.history().last()).empty())
    obstacles.push_back(
        fmt::format("--promise matched none of the {} that the command printed; give --promise "
                    "none if only its exit counts",
                    Counted(recording.lines_passed_over, "line")));
  if (std::ranges::none_of(recording.journal.entries(), [](const faults::EntryPtr& entry) {
        return entry->changes_anything() && !entry->ignored;
      }))
    obstacles.emplace_back(
        "--ignore leaves out all that the command changed, so no crash was explored");
  if (const std::vector<std::string> synced = FilesOutside(court, true); !synced.empty())
    obstacles.push_back(DescribeOutside("the command synced", synced));
  if (!recording.killed_writer.empty())
    obstacles.push_back(
        fmt::format("a writer was still at work when unplug killed it: {} outlived the command by "
                    "a second; make the command wait for it, or make it the server of a scenario",
                    OneLine(recording.killed_writer)));
  return obstacles;
}

void WarnOfRecording(Court& court, const Monitor& monitor) {
  const faults::Recording& recording = court.recording();
  const History& history = court.history();
  const auto later = std::span(recording.journal.entries()).subspan(history.MomentOf(1));
  if (history.last() > 1 && history.promises()[0].line &&
      std::ranges::all_of(later, [](const faults::EntryPtr& entry) {
        return entry->kind == faults::Entry::Kind::kPromise;
      }))
    monitor.warn(
        "all promises came after the last write, so they test no more than the exit does; if the "
        "program holds its lines back, make it flush each one");
  std::vector<std::string> outside = UnsyncedFilesOutside(court);
  // That is memory, and nobody expects it to last.
  std::erase_if(outside, [](const std::string& path) { return path.starts_with("/dev/shm/"); });
  if (!outside.empty())
    monitor.warn("the command wrote files outside the disk under test, and did not sync them: " +
                 SomePaths(outside));
  if (!recording.refused_calls.empty())
    monitor.warn(fmt::format(
        "{} got ENOSYS, since such I/O cannot be recorded; the run shows the program's fallback",
        fmt::join(recording.refused_calls, " and ")));
  if (recording.killed_stragglers && recording.killed_writer.empty())
    monitor.warn(
        "processes that the command left running were killed a second after its exit; none had "
        "touched the disk");
}

std::vector<std::string> UnsyncedFilesOutside(const Court& court) {
  return FilesOutside(court, false);
}

std::string DescribeReadOutside(const std::set<std::string>& paths) {
  return DescribeOutside("the command wrote, and the judge reads,", {paths.begin(), paths.end()});
}

std::string DescribeShortfall(const FloorProgress& floor, const Budget& budget,
                              const Allowance& spent) {
  const bool of_states = budget.states && spent.states >= *budget.states;
  std::vector<std::string> needs;
  if (floor.crashes_left > 0)
    needs.push_back("up to " + Counted(floor.crashes_left, "more crash state"));
  if (floor.runs_left > 0)
    needs.push_back(Counted(floor.runs_left, "more run") + " of the command");
  return fmt::format(
      "{} ended the search short of its floor, which needs {}, or about {} more; raise that limit, "
      "or leave it out",
      of_states ? "--max-states" : "--time", fmt::join(needs, " and "),
      Duration(floor.seconds_left));
}

}  // namespace unplug::fuzz
