// One life of one disk, of any target: the first half of what a target does.
#pragma once

#include "faults/model/likeness.h"
#include "faults/model/origin.h"
#include "faults/system/block_store.h"
#include "fuzz/search/judge.h"

namespace unplug::fuzz {

struct Recording {
  // Returns what an entry does and to which file, without all that may differ in another run.
  std::string SignatureOf(faults::Sequence entry) const;
  // Returns a number that is equal for entries that were made at one place in the program.
  uint64_t PlaceOf(faults::Sequence entry) const;
  // Returns what the ranked order needs to tell like crashes. This recording outlives it.
  faults::Places places() const;
  // Returns the earliest point at which a search crashes it.
  faults::Sequence first_point() const {
    return std::max(aimed_from, hits.empty() ? 0 : hits[0].next_entry);
  }
  // Returns the name of a file or a directory, without all that may differ in another run.
  std::string PatternOf(faults::Inode inode) const;
  // Returns words such as "unlink f". `names` serves where the entry's origin has no file.
  std::string Describe(faults::Sequence entry, const faults::Image& names) const;
  // Returns words such as `the line "saved"`, for the latest promise before this point.
  std::string NameLastPromise(faults::Sequence point) const;
  // Returns the frames of a stack in words, innermost first.
  std::vector<std::string> Frames(faults::StackId stack, bool with_system = true) const;
  // Returns the innermost source line of an entry that is not the system's, or an empty text.
  const std::string& SourceOf(faults::Sequence entry) const;
  // Whether the entry is this recording's. One that a kill has left pending is an earlier one's.
  bool Has(faults::Sequence entry) const { return entry >= journal->start().next_sequence(); }
  // Returns an entry of the journal, or one that was pending at its start.
  const faults::Entry& EntryAt(faults::Sequence entry) const;
  faults::Origin OriginOf(faults::Sequence entry) const {
    if (Has(entry)) return origin_of(entry);
    return earlier ? earlier->OriginOf(entry) : faults::Origin();
  }
  // Whether an injected error came before this point.
  bool HasErrorBefore(faults::Sequence point) const {
    return !hits.empty() && hits[0].next_entry <= point;
  }

  faults::JournalPtr journal;
  std::shared_ptr<Judge> judge;
  std::optional<faults::Failure> failure;  // during the life

  // The rest may be left out.
  std::function<faults::Origin(faults::Sequence)> origin_of = [](faults::Sequence) {
    return faults::Origin();
  };
  std::function<std::vector<faults::Frame>(faults::StackId)> frames_of;
  // By default a file's pattern is its label in `end`, with a star for each word that has a digit.
  std::optional<std::map<faults::Inode, std::string>> patterns;
  std::shared_ptr<const faults::Image> end;  // the files when the life is over
  bool promises_are_lines = false;
  std::string disk_name;  // of a target's other disk, such as "standby"
  uint64_t digest = 0;    // of all that happened, if the life repeats itself
  std::vector<faults::InjectionHit> hits;
  std::optional<faults::Injection> injection;  // that this recording of real processes was made for
  // For a target that does not trace itself: what its clients did, by the entry that came next.
  std::vector<TraceEvent> events;
  std::vector<std::string> remarks;     // for the story of a failure during the life
  faults::FaultSet ruled_out;           // for the crashes of this recording
  faults::BlockStore* store = nullptr;  // for large images that are made from it

  // These two are of real processes. The first returns the files of their code, and the second
  // returns images as the text of a case's setting.
  std::function<std::vector<std::string>()> modules;
  std::function<std::string(const std::vector<faults::Image>&)> pack;

  // Where a crash is most likely to show something. A sample takes all of these.
  std::vector<faults::Sequence> suspect_points;
  // Returns the text with what a reader needs to know of the files that it names.
  std::function<std::string(const std::string&)> annotate;

  // These are for a ranked search.
  faults::Sequence work_start = 0;  // the entry that was next when the command began
  faults::Sequence aimed_from = 0;  // the user wants no crash before this entry

  std::vector<faults::FallibleCall> fallible_calls;
  std::vector<std::string> unsynced_at_exit;  // in words, for the report
  std::string refused;   // in words: I/O that cannot be recorded, and that the program did without
  RecordingPtr earlier;  // whose crash it starts from
  bool is_recovery = false;  // from that crash, with no work after it
  // Its floor needs a further run with each of these, which is crashed at its `suspect_points`.
  std::vector<Knobs> variants;

  mutable std::map<faults::StackId, std::string> known_sources;  // SourceOf's
};

// One crash of a recording.
struct Crash {
  // Returns the entry after which the harm first shows, unless that is one of those harmed.
  std::optional<faults::Sequence> overtaker() const;

  RecordingPtr recording;      // of a life, or of a recovery
  faults::JournalPtr journal;  // the recording's, with any syncs that the disk drops
  faults::Sequence point = 0;
  faults::CrashPlan plan;
  size_t life = 0;
  uint32_t occasion = 0;  // zero, unless it is a crash of the other disk
};

// Returns the frames in words. Unless `with_system`, it leaves out those of the C library, and of a
// language's own.
std::vector<std::string> DescribeFrames(const std::vector<faults::Frame>& stack, bool with_system);

// Returns the few of those that help a reader most: the innermost that have a name, or else one
// address.
std::vector<std::string> ShortStack(std::vector<std::string> frames);

}  // namespace unplug::fuzz
