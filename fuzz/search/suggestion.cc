#include "fuzz/search/suggestion.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/search/added_syncs.h"
#include "fuzz/search/crash_search.h"

namespace unplug::fuzz {
namespace {

using faults::Entry;
using faults::Sequence;

constexpr size_t kMaxSuggestionRounds = 40;
constexpr uint64_t kStatesInAGlance = 600;
// With more patterns than this at one place, all that has changed is synced there.
constexpr ptrdiff_t kMaxPatternsAtAPlace = 4;
constexpr const char* kSafePattern =
    "a temporary file, fsync it, rename it over the old one, and fsync the directory";

// Returns the sync that would forbid this crash, or nothing if no order of calls does.
std::optional<AddedSync> SyncAgainst(const Crash& crash) {
  if (crash.plan.harms.empty()) return std::nullopt;
  const Recording& recording = *crash.recording;
  const Sequence harmed = crash.plan.harms[0].operation;
  const Sequence last = crash.point - 1;
  // The stores of one look at a mapping have no order.
  if (harmed == last || (recording.EntryAt(harmed).mapped && recording.EntryAt(last).mapped))
    return std::nullopt;
  return AddedSync(recording, harmed, last);
}

std::string WhyNoSyncHelps(const Crash& crash) {
  const Recording& recording = *crash.recording;
  const Entry& last = recording.EntryAt(crash.point - 1);
  const std::string what = recording.Describe(last.sequence, *recording.end);
  if (last.kind == Entry::Kind::kPromise)
    return fmt::format(
        "no sync can help: the data is not yet written at \"{}\"; write and fsync first", what);
  if (last.mapped) {
    return fmt::format(
        "no sync between two calls can help: \"{}\" is a store through a mapping, whose pages "
        "reach the disk in any order. Call msync before the store that makes the others count",
        what);
  }
  const std::string start = fmt::format("no sync can help: a crash {} \"{}\" leaves",
                                        crash.plan.harms.empty() ? "just after" : "during", what);
  const auto later =
      std::span(crash.journal->entries()).last(crash.journal->next_sequence() - crash.point);
  if (last.changes_traits() ||
      (last.changes_names() && std::ranges::any_of(later, [&](const faults::EntryPtr& entry) {
         return entry->changes_traits() && entry->inode == last.inode;
       })))
    return start +
           " a file without its mode, attributes or time. Set them, and fsync the file, before it "
           "gets its name";
  if (!last.changes_data()) {
    return start +
           " some names changed and others not. Promise after each change, or switch all "
           "at once with one rename, such as of a directory or a symlink";
  }
  if (last.kind == Entry::Kind::kWrite && last.offset >= last.file_length_before &&
      last.offset > 0) {
    return fmt::format(
        "{} part of an append. Give each record a length and a checksum, and drop a bad "
        "tail at start-up; or write {}",
        start, kSafePattern);
  }
  return fmt::format("{} a file half changed, since it is overwritten in place. Write {}", start,
                     kSafePattern);
}

class Adviser {
 public:
  Adviser(CrashChecker& checker, const Budget& budget, std::set<std::string> accepted,
          const Monitor& monitor)
      : checker_(checker), budget_(budget), accepted_(std::move(accepted)), monitor_(monitor) {}

  Fix Run(const Defect& first) {
    std::optional<Remedy> remedy = RemedyFor(checker_, first);
    for (size_t round = 0; remedy && round < kMaxSuggestionRounds; ++round) {
      if (remedy->sync) {
        Add(*remedy->sync);
      } else if (remedy->splits_names && first.failure.kind != kPartial) {
        // That is another finding, which the first had hidden.
        accepted_.insert(remedy->id);
        remainder_ = fmt::format("; what remains is {}, where {}", kPartial, remedy->reason);
      } else {
        return {{}, false, remedy->reason};
      }
      remedy = SearchWith(syncs_, kStatesInAGlance);
      if (remedy) continue;
      Prune();
      remedy = SearchWith(syncs_, UINT64_MAX);
      // What only the whole budget has shown is never pruned at a glance.
      may_prune_ = false;
    }
    if (remedy)
      return {{},
              false,
              fmt::format("{} rounds of adding syncs did not remove it", kMaxSuggestionRounds)};
    return {steps_, reached_floor_,
            fmt::format(
                "with {} in the journal, {}{} passed{}{}", steps_.size() == 1 ? "it" : "them",
                exhaustive_ && remainder_.empty() ? "all " : "", Counted(states_, "crash state"),
                reached_floor_ ? "" : ", but the limit ended that search short of its floor",
                remainder_)};
  }

 private:
  struct Remedy {
    std::optional<AddedSync> sync;
    std::string reason;  // if there is none
    std::string id;
    bool splits_names = false;
  };

  static Remedy RemedyFor(CrashChecker& checker, const Defect& defect) {
    const Crash& crash = defect.crash;
    if (checker.StateOf(defect).lied)
      return {std::nullopt,
              "no sync can help against a disk that lies; check what is read, as with checksums"};
    if (crash.point == crash.journal->start().next_sequence())
      return {std::nullopt, "no sync can help: the crash comes before the first call"};
    if (crash.recording->earlier && crash.plan.harms.empty() &&
        !crash.recording->EntryAt(crash.point - 1).changes_anything())
      return {std::nullopt,
              "no sync can help: the last crash loses nothing, so the work before it went wrong on "
              "what the earlier crash had left. Find and remove such debris at start-up, such as a "
              "torn tail"};
    if (std::optional<AddedSync> sync = SyncAgainst(crash)) return {std::move(sync)};
    return {std::nullopt, WhyNoSyncHelps(crash), IdOf(defect.failure),
            defect.failure.kind == kPartial && crash.journal->At(crash.point - 1).changes_names()};
  }

  void Add(AddedSync sync) {
    const auto is_beside = [&](const AddedSync& other) { return other.SharesPlaceWith(sync); };
    if (std::ranges::count_if(syncs_, is_beside) >= kMaxPatternsAtAPlace) {
      std::erase_if(syncs_, is_beside);
      sync.pattern.reset();
    }
    syncs_.push_back(std::move(sync));
  }

  // Searches the recording with these syncs. Returns what to do about the defect that is left.
  std::optional<Remedy> SearchWith(const std::vector<AddedSync>& syncs, uint64_t most_states) {
    const AmendedRecording amended = WithSyncs(checker_.recording(), syncs);
    steps_ = amended.steps;
    CrashSearch search(amended.recording, amended.recording->journal,
                       {.explore = {checker_.faults()}, .accepted = accepted_, .hasty = true});
    const Allowance glance{.states = most_states};
    const Stopwatch watch;
    RunResult result;
    checker_.judge().LimitTime(budget_.limits().time);
    try {
      search.CheckFloor({result, monitor_, budget_.limits().AtMost(glance)});
      reached_floor_ = result.floor_left == 0;
      const Allowance spent{watch.elapsed(), result.tally.crash_states};
      if (reached_floor_)
        search.CheckRest({result, monitor_, budget_.beyond_floor().AtMost(glance) - spent});
    } catch (const OutOfTime&) {
      reached_floor_ = false;
    }
    exhaustive_ = search.coverage().exhaustive();
    states_ = result.tally.crash_states;
    const std::vector<Defect> defects = search.TakeDefects();
    if (defects.empty() || accepted_.contains(IdOf(defects.back().failure))) return std::nullopt;
    return RemedyFor(search.checker(), defects.back());
  }

  void Prune() {
    for (size_t index = 0; may_prune_ && index < syncs_.size() && syncs_.size() > 1;) {
      std::vector<AddedSync> fewer = syncs_;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(index));
      if (SearchWith(fewer, kStatesInAGlance)) {
        ++index;
      } else {
        syncs_ = std::move(fewer);
      }
    }
  }

  CrashChecker& checker_;
  const Budget& budget_;
  std::set<std::string> accepted_;
  const Monitor& monitor_;
  std::vector<AddedSync> syncs_;
  bool may_prune_ = true;
  std::string remainder_;
  // Of the latest SearchWith.
  std::vector<std::string> steps_;
  uint64_t states_ = 0;
  bool reached_floor_ = false;
  bool exhaustive_ = false;
};

}  // namespace

Fix Suggest(CrashChecker& checker, const Defect& defect, const Budget& budget,
            std::set<std::string> accepted, const Monitor& monitor) {
  const Recording& recording = *checker.recording();
  const Sequence point = defect.crash.point;
  if (recording.HasErrorBefore(point)) {
    return {{},
            false,
            "no added sync can help: check the result of that call, and promise nothing that "
            "depends on it. After a failed fsync, stop or write the data again, since a second "
            "fsync succeeds and writes nothing"};
  }
  const std::string held = point > 0 ? recording.OriginOf(point - 1).held_sync : "";
  if (!held.empty())
    return {{},
            false,
            fmt::format("no added sync is needed: let the {} return before the reply is sent",
                        OneLine(held))};
  return Adviser(checker, budget, std::move(accepted), monitor).Run(defect);
}

}  // namespace unplug::fuzz
