#include "fuzz/targets/program/added_syncs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/evidence.h"

namespace unplug::fuzz {
namespace {

using faults::Entry;
using faults::Sequence;

constexpr size_t kFilesNamed = 6;

// Not the stack, which an interpreter varies for one line of its script.
std::string PlaceOf(const Court& court, Sequence entry,
                    std::map<faults::StackId, std::string>& sources) {
  const faults::Origin& origin = court.recording().origins[entry];
  const auto [source, is_new] = sources.try_emplace(origin.stack);
  if (is_new) source->second = SourceOf(court.recording(), entry);
  return fmt::format("{} by {} at {}", court.SignatureOf(entry), origin.program, source->second);
}

// Where one added sync has come into play.
struct Uses {
  std::optional<Sequence> first;
  std::vector<std::string> files;  // there
  uint64_t count = 0;
};

std::string WordsFor(Court& court, const AddedSync& sync, const Uses& uses) {
  const faults::Recording& recording = court.recording();
  const Sequence before = *uses.first;
  std::string place = DescribeEntry(recording, before);
  if (recording.journal.At(before).kind == Entry::Kind::kPromise) {
    const std::string promise = court.history().NameOf(court.history().LastBefore(before + 1));
    place = recording.origins[before].call == faults::kExitCall ? promise : "printing " + promise;
  }
  if (const std::string source = SourceOf(recording, before); !source.empty())
    place += " (" + source + ")";
  const size_t named = std::min(uses.files.size(), kFilesNamed);
  const char* directories = uses.files.size() > 1 ? "the directories " : "the directory ";
  return fmt::format(
      "fsync {}{}{} before {}{}", sync.of_directories ? directories : "",
      fmt::join(std::span(uses.files).first(named), ", "),
      named < uses.files.size()
          ? fmt::format(" and the {} others that have changed", uses.files.size() - named)
          : "",
      place,
      uses.count > 1 ? fmt::format(", and likewise {}", Counted(uses.count - 1, "more time")) : "");
}

}  // namespace

AddedSync::AddedSync(const Court& court, Sequence harmed, Sequence before)
    : of_directories(court.recording().journal.At(harmed).changes_names()),
      pattern(court.PatternOf(court.recording().journal.At(harmed).owner())) {
  std::map<faults::StackId, std::string> sources;
  place = PlaceOf(court, before, sources);
}

AmendedRecording WithSyncs(Court& court, const std::vector<AddedSync>& syncs) {
  const faults::Recording& original = court.recording();
  AmendedRecording amended{{faults::Journal(original.journal.start()), {}, original.stacks}, {}};
  faults::DiskState disk = original.journal.start();
  const auto append = [&](Entry entry, const faults::Origin& origin) {
    disk.Apply(amended.recording.journal.Append(std::move(entry)));
    amended.recording.origins.push_back(origin);
  };
  std::vector<Uses> uses(syncs.size());
  std::vector<Sequence> moved_to;
  std::map<faults::StackId, std::string> sources;
  for (const faults::EntryPtr& entry : original.journal.entries()) {
    const faults::Origin& origin = original.origins[entry->sequence];
    const std::string place =
        entry->kind == Entry::Kind::kSync ? "" : PlaceOf(court, entry->sequence, sources);
    moved_to.push_back(disk.next_sequence());
    for (size_t index = 0; index < syncs.size(); ++index) {
      const AddedSync& sync = syncs[index];
      if (sync.place != place) continue;
      std::set<faults::Inode> owners;
      for (const faults::Pending& operation : disk.pending()) {
        if (operation.entry->changes_names() == sync.of_directories)
          owners.insert(operation.entry->owner());
      }
      std::erase_if(owners, [&](faults::Inode owner) {
        return sync.pattern && court.PatternOf(owner) != sync.pattern;
      });
      for (const faults::Inode owner : owners) {
        const std::string label = disk.durable().Get(owner).label;
        if (uses[index].count == 0)
          uses[index].files.push_back(label.empty() ? "the file with no name" : OneLine(label));
        append({.kind = Entry::Kind::kSync,
                .inode = owner,
                .covers_before = disk.next_sequence(),
                .text = "added"},
               {"fsync", {}, origin.program, label});
      }
      if (owners.empty()) continue;
      uses[index].first = uses[index].first.value_or(entry->sequence);
      ++uses[index].count;
    }
    Entry copy = *entry;
    if (copy.kind == Entry::Kind::kSync) copy.covers_before = moved_to.at(copy.covers_before);
    append(std::move(copy), origin);
  }
  for (size_t index = 0; index < syncs.size(); ++index) {
    if (uses[index].first) amended.steps.push_back(WordsFor(court, syncs[index], uses[index]));
  }
  return amended;
}

}  // namespace unplug::fuzz
