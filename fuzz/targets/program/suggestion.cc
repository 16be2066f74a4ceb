#include "fuzz/targets/program/suggestion.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/added_syncs.h"
#include "fuzz/targets/program/evidence.h"
#include "fuzz/targets/program/search.h"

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

// Nothing if the defect needs no order that a sync could impose.
std::optional<AddedSync> SyncAgainst(Court& court, const Incident& incident) {
  if (incident.plan.deviations.empty() || court.SceneOf(incident).lied) return std::nullopt;
  const Sequence harmed = incident.plan.deviations[0].operation;
  const Sequence last = incident.point - 1;
  const faults::Journal& journal = court.recording().journal;
  // The stores of one look at a mapping have no order.
  if (harmed == last || (journal.At(harmed).mapped && journal.At(last).mapped)) return std::nullopt;
  return AddedSync(court, harmed, last);
}

std::string WhyNoSyncHelps(Court& court, const Incident& incident) {
  if (incident.point == 0 || court.SceneOf(incident).lied)
    return "no sync can help against a disk that lies; check what is read, as with checksums";
  const Entry& last = court.recording().journal.At(incident.point - 1);
  const std::string what = DescribeEntry(court.recording(), last.sequence);
  if (last.kind == Entry::Kind::kPromise)
    return fmt::format(
        "no sync can help: the data is not yet written at \"{}\"; write and fsync first", what);
  if (last.mapped) {
    return fmt::format(
        "no sync between two calls can help: \"{}\" is a store through a mapping, whose pages "
        "reach the disk in any order. Call msync before the store that makes the others count",
        what);
  }
  const std::string start =
      fmt::format("no sync can help: a crash {} \"{}\" leaves",
                  incident.plan.deviations.empty() ? "just after" : "during", what);
  const auto later = std::span(court.recording().journal.entries()).subspan(incident.point);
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
  Adviser(Court& court, Budget budget, const Monitor& monitor)
      : court_(court), budget_(std::move(budget)), monitor_(monitor) {
    budget_.keep_going = false;
  }

  Fix Run(const Defect& first) {
    std::optional<Remedy> remedy = RemedyFor(court_, first);
    for (size_t round = 0; remedy && round < kMaxSuggestionRounds; ++round) {
      if (remedy->sync) {
        Add(*remedy->sync);
      } else if (remedy->splits_names && first.failure.kind != kPartial) {
        // That is another finding, which the first had hidden.
        budget_.accepted.insert(remedy->id);
        remainder_ = fmt::format("; what remains is {}, where {}", kPartial, remedy->obstacle);
      } else {
        return {{}, false, remedy->obstacle};
      }
      remedy = Probe(syncs_, kStatesInAGlance);
      if (remedy) continue;
      Prune();
      remedy = Probe(syncs_, UINT64_MAX);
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
    std::string obstacle;  // if there is none
    std::string id;
    bool splits_names = false;
  };

  static Remedy RemedyFor(Court& court, const Defect& defect) {
    const Incident& incident = defect.incident;
    if (std::optional<AddedSync> sync = SyncAgainst(court, incident)) return {std::move(sync)};
    return {std::nullopt, WhyNoSyncHelps(court, incident), IdOf(defect.failure),
            defect.failure.kind == kPartial && incident.point > 0 &&
                court.recording().journal.At(incident.point - 1).changes_names()};
  }

  void Add(AddedSync sync) {
    const auto is_beside = [&](const AddedSync& other) { return other.SharesPlaceWith(sync); };
    if (std::ranges::count_if(syncs_, is_beside) >= kMaxPatternsAtAPlace) {
      std::erase_if(syncs_, is_beside);
      sync.pattern.reset();
    }
    syncs_.push_back(std::move(sync));
  }

  // Nothing if the search finds no defect with these syncs.
  std::optional<Remedy> Probe(const std::vector<AddedSync>& syncs, uint64_t most_states) {
    const AmendedRecording amended = WithSyncs(court_, syncs);
    Court court(amended.recording, court_.scenario(), court_.clerk());
    steps_ = amended.steps;
    Search search(court, {budget_, /*hasty=*/true}, monitor_);
    const Stopwatch watch;
    const auto within_glance = [&](Allowance allowance) {
      allowance.states = std::min(allowance.states,
                                  most_states - std::min(most_states, search.tally().crash_states));
      return allowance;
    };
    court.clerk().LimitTime(budget_.time.value_or(Seconds::max()));
    try {
      search.ReachFloor(within_glance(budget_.LeftOfLimits({Seconds(), 0})));
      if (search.floor_left() == 0)
        search.Sample(
            within_glance(budget_.LeftToSample({watch.elapsed(), search.tally().crash_states})));
      reached_floor_ = search.floor_left() == 0;
    } catch (const OutOfTime&) {
      reached_floor_ = false;
    }
    exhaustive_ = search.coverage()->exhaustive();
    const SearchResult result = search.TakeResult();
    states_ = result.tally.crash_states;
    if (result.defects.empty() || budget_.accepted.contains(IdOf(result.defects.back().failure)))
      return std::nullopt;
    return RemedyFor(court, result.defects.back());
  }

  void Prune() {
    for (size_t index = 0; may_prune_ && index < syncs_.size() && syncs_.size() > 1;) {
      std::vector<AddedSync> fewer = syncs_;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(index));
      if (Probe(fewer, kStatesInAGlance)) {
        ++index;
      } else {
        syncs_ = std::move(fewer);
      }
    }
  }

  Court& court_;
  Budget budget_;
  const Monitor& monitor_;
  std::vector<AddedSync> syncs_;
  bool may_prune_ = true;
  std::string remainder_;
  // Of the latest probe.
  std::vector<std::string> steps_;
  uint64_t states_ = 0;
  bool reached_floor_ = false;
  bool exhaustive_ = false;
};

}  // namespace

Fix Suggest(Court& court, const Defect& defect, const Budget& budget, const Monitor& monitor) {
  if (court.MetError(defect.incident)) {
    return {{},
            false,
            "no added sync can help: check the result of that call, and promise nothing that "
            "depends on it. After a failed fsync, stop or write the data again, since a second "
            "fsync succeeds and writes nothing"};
  }
  const faults::Sequence point = defect.incident.point;
  if (point > 0 && !court.recording().origins[point - 1].held_sync.empty()) {
    return {{},
            false,
            fmt::format("no added sync is needed: let the {} return before the reply is sent",
                        OneLine(court.recording().origins[point - 1].held_sync))};
  }
  return Adviser(court, budget, monitor).Run(defect);
}

}  // namespace unplug::fuzz
