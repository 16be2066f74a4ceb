#include "fuzz/search/added_syncs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <span>

#include "fuzz/case/text.h"

namespace unplug::fuzz {
namespace {

using faults::Entry;
using faults::Sequence;

constexpr size_t kFilesNamed = 6;

// Returns where in the program an entry was made. That is not its stack, which an interpreter
// varies for one line of its script.
std::string PlaceOf(const Recording& recording, Sequence entry) {
  const faults::Origin origin = recording.OriginOf(entry);
  // Tasks that run the same code differ only in their numbers.
  const std::string program =
      origin.program.substr(0, origin.program.find_last_not_of("0123456789") + 1);
  return fmt::format("{} by {} at {}", recording.SignatureOf(entry), program,
                     recording.SourceOf(entry));
}

// Where one added sync has come into play.
struct SyncUses {
  std::optional<Sequence> first;
  std::vector<std::string> files;  // there
  uint64_t count = 0;
};

std::string WordsFor(const Recording& recording, const AddedSync& sync, const SyncUses& uses) {
  const Sequence before = *uses.first;
  std::string place = recording.Describe(before, *recording.end);
  if (recording.EntryAt(before).kind == Entry::Kind::kPromise) {
    const bool is_printed =
        recording.promises_are_lines && recording.OriginOf(before).call != faults::kExitCall;
    place = (is_printed ? "printing " : "") + recording.NameLastPromise(before + 1);
  }
  if (const std::string& source = recording.SourceOf(before); !source.empty())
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

// Returns the files or directories that the sync would find with unsynced changes.
std::set<faults::Inode> OwnersFor(const AddedSync& sync, const Recording& recording,
                                  const faults::DiskState& disk) {
  std::set<faults::Inode> owners;
  for (const faults::Pending& operation : disk.pending()) {
    if (operation.entry->changes_names() == sync.of_directories)
      owners.insert(operation.entry->owner());
  }
  std::erase_if(owners, [&](faults::Inode owner) {
    return sync.pattern && recording.PatternOf(owner) != sync.pattern;
  });
  return owners;
}

}  // namespace

AddedSync::AddedSync(const Recording& recording, Sequence harmed, Sequence before)
    : of_directories(recording.EntryAt(harmed).changes_names()),
      pattern(recording.PatternOf(recording.EntryAt(harmed).owner())) {
  place = PlaceOf(recording, before);
}

AmendedRecording WithSyncs(const RecordingPtr& original, const std::vector<AddedSync>& syncs) {
  faults::DiskState disk = original->journal->start();
  const Sequence first = disk.next_sequence();
  const auto journal = std::make_shared<faults::Journal>(disk);
  // For each new point, the original's. An added sync shares that of the entry after it.
  const auto originals = std::make_shared<std::vector<Sequence>>();
  std::vector<Sequence> moved_to;
  std::vector<SyncUses> uses(syncs.size());
  for (const faults::EntryPtr& entry : original->journal->entries()) {
    const std::string place =
        entry->kind == Entry::Kind::kSync ? "" : PlaceOf(*original, entry->sequence);
    moved_to.push_back(disk.next_sequence());
    for (size_t index = 0; index < syncs.size(); ++index) {
      if (syncs[index].place != place) continue;
      const std::set<faults::Inode> owners = OwnersFor(syncs[index], *original, disk);
      for (const faults::Inode owner : owners) {
        const std::string label = disk.durable().Get(owner).label;
        if (uses[index].count == 0)
          uses[index].files.push_back(label.empty() ? "the file with no name" : OneLine(label));
        disk.Apply(journal->Append({.kind = Entry::Kind::kSync,
                                    .inode = owner,
                                    .disk = disk.durable().Get(owner).disk,
                                    .covers_before = disk.next_sequence(),
                                    .text = "added"}));
      }
      if (owners.empty()) continue;
      uses[index].first = uses[index].first.value_or(entry->sequence);
      ++uses[index].count;
    }
    Entry copy = *entry;
    copy.Renumber(
        [&](Sequence number) { return number < first ? number : moved_to.at(number - first); });
    disk.Apply(journal->Append(std::move(copy)));
    originals->resize(journal->entries().size(), entry->sequence);
  }
  originals->push_back(original->journal->next_sequence());

  const auto original_of = [originals, first](Sequence point) {
    return point < first ? point : originals->at(point - first);
  };
  const auto recording = std::make_shared<Recording>(*original);
  recording->journal = journal;
  recording->judge = AtOtherPoints(original->judge, original_of);
  recording->origin_of = [original, original_of](Sequence entry) {
    return original->OriginOf(original_of(entry));
  };
  AmendedRecording amended{recording};
  for (size_t index = 0; index < syncs.size(); ++index) {
    if (uses[index].first) amended.steps.push_back(WordsFor(*original, syncs[index], uses[index]));
  }
  return amended;
}

}  // namespace unplug::fuzz
