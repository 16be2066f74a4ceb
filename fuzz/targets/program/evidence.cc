#include "fuzz/targets/program/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "fuzz/core/possible_on.h"
#include "fuzz/core/report/words.h"

namespace unplug::fuzz {
namespace {

using faults::Deviation;
using faults::Entry;
using faults::Sequence;

constexpr size_t kMaxCalls = 50;
constexpr size_t kHarmsInStory = 2;
constexpr size_t kFramesInStory = 4;
constexpr size_t kEntriesInTimeline = 300;
constexpr size_t kMaxUnsyncedFiles = 20;

// Of the C library, or of a language's own.
bool IsSystemFrame(const std::string& frame) {
  return std::ranges::any_of(
      std::array{"libc.so", "libstdc++.so", " at /usr/", " at /rustc/"},
      [&](const char* mark) { return frame.find(mark) != std::string::npos; });
}

std::string DescribeFrame(const faults::Frame& frame) {
  return frame.source.empty() ? frame.place : frame.place + " at " + frame.source;
}

std::vector<std::string> StackOf(const faults::Recording& recording, const faults::Origin& origin) {
  std::vector<std::string> stack;
  for (const faults::Frame& frame : recording.stacks->Describe(origin.stack))
    stack.push_back(DescribeFrame(frame));
  return stack;
}

CallAtFault CallOf(const faults::Recording& recording, Sequence sequence) {
  const Entry& entry = recording.journal.At(sequence);
  const faults::Origin& origin = recording.origins[sequence];
  CallAtFault call{sequence, std::string(origin.call), origin.program,
                   DescribeEntry(recording, sequence)};
  if (entry.kind != Entry::Kind::kPromise)
    call.file = Printable(entry.changes_names() ? entry.text : origin.file);
  if (entry.changes_data()) {
    call.offset = entry.offset;
    call.length = entry.length;
  }
  call.stack = StackOf(recording, origin);
  return call;
}

CallAtFault CallOf(const faults::Recording& recording, const faults::Strike& strike) {
  const faults::Origin& origin = strike.origin;
  const int error = ErrorOf(strike.mishap);
  return {.entry = strike.next_entry,
          .call = std::string(origin.call),
          .program = origin.program,
          .operation = fmt::format("{} of {}", origin.call, OneLine(origin.file)),
          .file = Printable(origin.file),
          .fate = error == 0 ? "is short" : fmt::format("fails with {}", strerrorname_np(error)),
          .stack = StackOf(recording, origin)};
}

void AddCaller(const CallAtFault& call, std::vector<std::string>& story) {
  if (call.program.empty()) return;
  story.push_back(fmt::format("      {}, by {}", call.call, OneLine(call.program)));
  std::vector<std::string> frames = call.stack;
  std::erase_if(frames, IsSystemFrame);
  frames.resize(std::min(frames.size(), kFramesInStory));
  for (const std::string& frame : frames) story.push_back("        from " + frame);
}

std::vector<CallAtFault> CallsAtFault(Court& court, const Defect& defect) {
  const faults::DiskState& before = court.DiskBefore(defect.incident);
  const std::vector<Deviation>& deviations = defect.incident.plan.deviations;
  std::vector<CallAtFault> calls;
  for (const Deviation& deviation :
       std::span(deviations).first(std::min(deviations.size(), kMaxCalls))) {
    CallAtFault& call = calls.emplace_back(CallOf(court.recording(), deviation.operation));
    call.fate = DescribeFate(deviation);
    call.rule = RuleFor(*FindPending(before, deviation.operation));
  }
  if (const std::optional<Sequence> last = defect.overtaker()) {
    const bool is_promise = court.recording().journal.At(*last).kind == Entry::Kind::kPromise;
    calls.emplace_back(CallOf(court.recording(), *last)).fate =
        deviations.empty() ? "the last before the crash"
        : is_promise       ? "promised all the same"
                           : "on the disk all the same";
  }
  return calls;
}

std::vector<std::string> StoryOf(Court& court, const Defect& defect,
                                 const std::vector<CallAtFault>& calls) {
  const Incident& incident = defect.incident;
  std::vector<std::string> story =
      Describe(court.DiskBefore(incident), {incident.plan.kind, {}, incident.plan.damage});
  const size_t harms = incident.plan.deviations.size();
  for (size_t index = 0; index < calls.size(); ++index) {
    const CallAtFault& call = calls[index];
    if (index == kHarmsInStory && harms > index)
      story.push_back(fmt::format("  and {} more", harms - index));
    if (index >= kHarmsInStory && !call.rule.empty()) continue;
    story.push_back(fmt::format("  #{} {}: {}{}", call.entry, call.operation, call.fate,
                                call.rule.empty() ? "" : " (" + call.rule + ")"));
    AddCaller(call, story);
  }
  return story;
}

Timeline TimelineOf(Court& court, const Defect& defect, const Group& group) {
  using Kind = StoryLine::Kind;
  const faults::Recording& recording = court.recording();
  const Sequence point = defect.incident.point;
  const faults::Image& image = court.DiskBefore(defect.incident).durable();
  const std::vector<CallAtFault>& calls = group.evidence->calls;
  Timeline timeline{{{Kind::kChapter, "the recording"}}};
  for (Sequence at = 0; at < point; ++at) {
    if (at + kEntriesInTimeline < point &&
        std::ranges::count(calls, at, &CallAtFault::entry) == 0) {
      ++timeline.left_out;
      continue;
    }
    StoryLine line = LineFor(recording.journal.At(at), image);
    line.text = fmt::format("#{} {}", at, DescribeEntry(recording, at));
    line.step = at;
    line.task = recording.origins[at].program.empty() ? "command" : recording.origins[at].program;
    line.source = SourceOf(recording, at);
    timeline.lines.push_back(std::move(line));
  }
  timeline.lines.push_back(
      {.kind = Kind::kCrash, .text = group.smallest.story.at(0), .step = point, .entry = point});
  for (const CallAtFault& call : calls) {
    if (call.rule.empty()) continue;
    timeline.lines.push_back(
        {.kind = Kind::kHarm,
         .text = fmt::format("#{} {}: {} ({})", call.entry, call.operation, call.fate, call.rule),
         .step = point,
         .entry = call.entry,
         .in_part = call.fate != faults::DescribeFate({})});
  }
  return timeline;
}

}  // namespace

std::string DescribeEntry(const faults::Recording& recording, Sequence entry) {
  constexpr size_t kMaxBytes = 400;
  const Entry& made = recording.journal.At(entry);
  const faults::Origin& origin = recording.origins[entry];
  if (origin.call == faults::kExitCall) return "exit";
  if (made.kind == Entry::Kind::kPromise)
    return fmt::format("print \"{}\"", OneLine(made.text, kMaxBytes));
  return OneLine(Describe(made, origin.file), kMaxBytes);
}

std::string SourceOf(const faults::Recording& recording, Sequence entry) {
  for (const faults::Frame& frame : recording.stacks->Describe(recording.origins[entry].stack)) {
    if (!frame.source.empty() && !IsSystemFrame(DescribeFrame(frame))) return frame.source;
  }
  return "";
}

Group Explain(Court& court, const Defect& defect, uint64_t seed) {
  const Incident& incident = defect.incident;
  Group group{IdOf(defect.failure), defect.count, 0, seed,
              Finding{defect.failure, seed,
                      incident.plan.deviations.size() + (incident.plan.damage ? 1 : 0)}};
  group.evidence = {CallsAtFault(court, defect),
                    court.history().NameOf(court.history().LastBefore(incident.point))};
  group.evidence->judge_output = defect.judge_output;
  Finding& finding = group.smallest;
  finding.story = StoryOf(court, defect, group.evidence->calls);
  if (!group.evidence->calls.empty())
    finding.failure.source = SourceOf(court.recording(), group.evidence->calls[0].entry);
  finding.filesystems = {std::string(court.scenario().profile->name)};
  group.timeline = TimelineOf(court, defect, group);
  const History& history = court.history();
  if (const size_t promise = history.LastBefore(incident.point); promise > 0) {
    const std::string& held = court.recording().origins[history.MomentOf(promise) - 1].held_sync;
    if (!held.empty())
      finding.story.push_back(fmt::format("the {} was slow, and {} did not wait for it",
                                          OneLine(held), history.NameOf(promise)));
  }
  if (defect.cut_short)
    finding.story.emplace_back(
        "--time ran out before this was shrunk, so a longer search may give it another id");
  if (court.MetError(incident)) {
    const CallAtFault& call =
        group.evidence->injected.emplace(CallOf(court.recording(), *court.recording().strike));
    std::vector<std::string> start = {
        fmt::format("at #{}, {} {}", call.entry, call.operation, call.fate)};
    AddCaller(call, start);
    finding.story.insert(finding.story.begin(), start.begin(), start.end());
  }
  return group;
}

std::optional<faults::CrashPlan> LikeCrashOn(const faults::Profile& profile, Court& court,
                                             const Defect& defect, int draws) {
  const faults::Journal& journal = court.recording().journal;
  faults::DiskState disk(profile, journal.start().durable());
  journal.Advance(disk, defect.incident.point, defect.incident.dropped_from);
  const auto fails_alike = [&](const faults::DiskState& before, const faults::CrashPlan& plan) {
    const faults::CrashState state(before, Court::SpareIgnored(before, plan));
    const std::optional<faults::Failure> failure = court.judge().Rule(SceneOf(state)).failure;
    return failure && failure->kind == defect.failure.kind;
  };
  return FindLikeCrash(disk, defect.incident.plan, court.scenario().faults, fails_alike, draws);
}

void NameFilesystems(Court& court, const Defect& defect, Finding& finding) {
  constexpr int kDraws = 4;
  ListFilesystems(
      *court.scenario().profile,
      [&](const faults::Profile& profile) {
        try {
          return LikeCrashOn(profile, court, defect, kDraws).has_value();
        } catch (const OutOfTime&) {
          return false;
        }
      },
      finding);
}

std::string DescribeRecording(const faults::Recording& recording) {
  const std::vector<faults::EntryPtr>& entries = recording.journal.entries();
  const size_t syncs = std::ranges::count(entries, Entry::Kind::kSync, &Entry::kind);
  const size_t promises = std::ranges::count(entries, Entry::Kind::kPromise, &Entry::kind);
  return fmt::format("{}, {} and {}",
                     Counted(std::ranges::count_if(entries, &Entry::changes_anything), "change"),
                     Counted(syncs, "sync"), Counted(promises, "promise"));
}

std::vector<std::string> UnsyncedAtExit(Court& court) {
  const History& history = court.history();
  size_t exit = history.last();
  while (exit > 0 && history.HasExited(exit - 1)) --exit;
  const faults::DiskState& disk = court.DiskBefore({history.MomentOf(exit)});
  const faults::Image image = disk.Cached();
  std::map<std::string, std::vector<Sequence>> by_owner;
  const std::vector<faults::Inode> files = image.Files();
  const std::set<faults::Inode> named(files.begin(), files.end());
  for (const faults::Pending& operation : disk.pending()) {
    const faults::Node& owner = image.Get(operation.entry->owner());
    if (owner.is_directory || named.contains(operation.entry->inode))
      by_owner[owner.label + (owner.is_directory ? "/" : "")].push_back(operation.entry->sequence);
  }
  std::vector<std::string> lines;
  for (const auto& [owner, entries] : by_owner) {
    if (lines.size() == kMaxUnsyncedFiles) {
      lines.push_back(fmt::format("and {} more", by_owner.size() - lines.size()));
      break;
    }
    lines.push_back(fmt::format(
        "{}: {}{}", OneLine(owner), DescribeEntry(court.recording(), entries.back()),
        entries.size() > 1 ? fmt::format(", and {} before it", Grouped(entries.size() - 1)) : ""));
  }
  return lines;
}

}  // namespace unplug::fuzz
