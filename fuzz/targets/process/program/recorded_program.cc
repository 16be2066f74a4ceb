#include "fuzz/targets/process/program/recorded_program.h"

#include <fmt/format.h>

#include "fuzz/case/text.h"
#include "fuzz/targets/process/process_target.h"
#include "fuzz/targets/process/program/name_patterns.h"

namespace unplug::fuzz {

std::shared_ptr<Recording> RecordingOf(const std::shared_ptr<RecordedProgram>& program,
                                       Scratch& scratch, size_t life, const EarlierCrash& earlier) {
  const faults::ProcessRecording& process = program->process;
  auto recording = std::make_shared<Recording>(RecordingOf({program, &process}, scratch.store));
  const std::shared_ptr<ProgramJudge> judge(program, program->judge.get());
  judge->Place(judge, life, earlier);
  recording->judge = judge;
  recording->refused = fmt::format("{}", fmt::join(process.refused_calls, " and "));
  recording->patterns = NamePatterns(process, program->promises.At(process.journal.next_sequence()),
                                     program->scenario);
  recording->promises_are_lines = true;
  recording->work_start = process.command_start;
  // What follows a crash is past that promise already.
  if (const Scenario& scenario = program->scenario; !scenario.after.empty() && !earlier.judge) {
    const std::vector<PromiseLog::Promise>& promises = program->promises.promises();
    const auto first = std::ranges::find_if(promises, [&](const PromiseLog::Promise& promise) {
      return promise.line && scenario.is_after(*promise.line);
    });
    recording->aimed_from = first == promises.end() ? faults::kNever : first->moment;
  }
  return recording;
}

std::vector<std::string> UnsyncedAtExit(const Recording& recording, const PromiseLog& promises) {
  constexpr size_t kMaxFiles = 20;
  size_t exit = promises.last();
  while (exit > 0 && promises.HasExited(exit - 1)) --exit;
  faults::DiskState disk = recording.journal->start();
  recording.journal->Advance(disk, promises.MomentOf(exit));
  const faults::Image image = disk.Cached();
  const std::vector<faults::Inode> files = image.Files();
  const std::set<faults::Inode> named(files.begin(), files.end());
  std::map<std::string, std::vector<faults::Sequence>> by_owner;
  for (const faults::Pending& operation : disk.pending()) {
    const faults::Node& owner = image.Get(operation.entry->owner());
    if (owner.is_directory || named.contains(operation.entry->inode))
      by_owner[owner.label + (owner.is_directory ? "/" : "")].push_back(operation.entry->sequence);
  }
  std::vector<std::string> lines;
  for (const auto& [owner, entries] : by_owner) {
    if (lines.size() == kMaxFiles) {
      lines.push_back(fmt::format("and {} more", by_owner.size() - lines.size()));
      break;
    }
    lines.push_back(fmt::format(
        "{}: {}{}", OneLine(owner), recording.Describe(entries.back(), image),
        entries.size() > 1 ? fmt::format(", and {} before it", Grouped(entries.size() - 1)) : ""));
  }
  return lines;
}

}  // namespace unplug::fuzz
