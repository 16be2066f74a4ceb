#include "fuzz/targets/process/program/doubts.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/targets/process/program/scenario_recorder.h"

namespace unplug::fuzz {
namespace {

std::vector<std::string> FilesOutside(const RecordedProgram& program, bool synced) {
  std::vector<std::string> paths;
  for (const faults::OutsideFiles::Left& file : program.process.files_outside) {
    if (file.was_synced == synced && !program.scenario.ignore.HasOutside(file.path))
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

std::vector<std::string> DoubtsOf(const RecordedProgram& program) {
  const faults::ProcessRecording& recording = program.process;
  std::vector<std::string> doubts;
  if (program.scenario.picks_promises && program.promises.Lines(program.promises.last()).empty())
    doubts.push_back(
        fmt::format("--promise matched none of the {} that the command printed; give --promise "
                    "none if only its exit counts",
                    Counted(recording.lines_passed_over, "line")));
  if (std::ranges::none_of(recording.journal.entries(), [](const faults::EntryPtr& entry) {
        return entry->changes_anything() && !entry->ignored;
      }))
    doubts.emplace_back(
        "--ignore leaves out all that the command changed, so no crash was explored");
  if (const std::vector<std::string> synced = FilesOutside(program, true); !synced.empty())
    doubts.push_back(DescribeOutside("the command synced", synced));
  if (!recording.killed_writer.empty())
    doubts.push_back(
        fmt::format("a writer was still at work when unplug killed it: {} outlived the command by "
                    "a second; make the command wait for it, or make it the server of a scenario",
                    OneLine(recording.killed_writer)));
  return doubts;
}

void WarnOfRecording(const RecordedProgram& program, const Monitor& monitor) {
  const faults::ProcessRecording& recording = program.process;
  const PromiseLog& promises = program.promises;
  const auto later = std::span(recording.journal.entries()).subspan(promises.MomentOf(1));
  if (promises.last() > 1 && promises.promises()[0].line &&
      std::ranges::all_of(later, [](const faults::EntryPtr& entry) {
        return entry->kind == faults::Entry::Kind::kPromise;
      }))
    monitor.warn(
        "all promises came after the last write, so they test no more than the exit does; if the "
        "program holds its lines back, make it flush each one");
  std::vector<std::string> outside = UnsyncedFilesOutside(program);
  // That is memory, and nobody expects it to last.
  std::erase_if(outside, [](const std::string& path) { return path.starts_with("/dev/shm/"); });
  if (!outside.empty())
    monitor.warn("the command wrote files outside the disk under test, and did not sync them: " +
                 SomePaths(outside));
  if (!recording.refused_calls.empty())
    monitor.warn(fmt::format(
        "{} was refused, since such I/O cannot be recorded; the run shows the program's fallback",
        fmt::join(recording.refused_calls, " and ")));
  if (recording.killed_stragglers && recording.killed_writer.empty())
    monitor.warn(
        "processes that the command left running were killed a second after its exit; none had "
        "touched the disk");
}

std::vector<std::string> UnsyncedFilesOutside(const RecordedProgram& program) {
  return FilesOutside(program, false);
}

std::string DescribeReadOutside(const std::set<std::string>& paths) {
  return DescribeOutside("the command wrote, and the judge reads,", {paths.begin(), paths.end()});
}

}  // namespace unplug::fuzz
