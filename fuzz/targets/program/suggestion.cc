#include "fuzz/targets/program/suggestion.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/evidence.h"
#include "fuzz/targets/program/search.h"

namespace unplug::fuzz {
namespace {

using faults::Entry;
using faults::Recording;
using faults::Sequence;

constexpr size_t kMaxSteps = 24;
constexpr uint64_t kStatesInAGlance = 600;

// Sync the files of one pattern that have unsynced changes, before the entries of one place.
struct Step {
  std::string files;
  std::string signature;
  faults::StackId stack{};
  std::string words;
  bool needed = false;  // only the whole budget has shown it
};

std::string WordsFor(Court& court, const Incident& incident, faults::Inode owner, Sequence before) {
  const Recording& recording = court.recording();
  const faults::Node& node =
      court.DiskBefore({before, {}, incident.dropped_from}).durable().Get(owner);
  std::string place = DescribeEntry(recording, before);
  if (recording.journal.At(before).kind == Entry::Kind::kPromise) {
    const std::string promise = court.history().NameOf(court.history().LastBefore(before + 1));
    place = recording.origins[before].call == faults::kExitCall ? promise : "printing " + promise;
  }
  const std::string source = SourceOf(recording, before);
  return fmt::format("fsync {}{} before {}{}", node.is_directory ? "the directory " : "",
                     node.label.empty() ? "the file with no name" : OneLine(node.label), place,
                     source.empty() ? "" : " (" + source + ")");
}

// Nothing if the defect needs no order that a sync could impose.
std::optional<Step> StepAgainst(Court& court, const Defect& defect) {
  const Incident& incident = defect.incident;
  if (incident.plan.deviations.empty() || court.SceneOf(incident).lied) return std::nullopt;
  const Sequence harmed = incident.plan.deviations[0].operation;
  const Sequence last = incident.point - 1;
  const Recording& recording = court.recording();
  // The stores of one look at a mapping have no order.
  if (harmed == last || (recording.journal.At(harmed).mapped && recording.journal.At(last).mapped))
    return std::nullopt;
  const faults::Inode owner = recording.journal.At(harmed).owner();
  return Step{court.PatternOf(owner), court.SignatureOf(last), recording.origins[last].stack,
              WordsFor(court, incident, owner, last)};
}

std::string WhyNoSyncHelps(Court& court, const Defect& defect) {
  const Incident& incident = defect.incident;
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
        "reach the disk in "
        "any order. Call msync before the store that makes the others count",
        what);
  }
  const std::string when = fmt::format(
      "a crash {} \"{}\"", incident.plan.deviations.empty() ? "just after" : "during", what);
  if (last.kind == Entry::Kind::kWrite && last.offset >= last.file_length_before &&
      last.offset > 0) {
    return fmt::format(
        "no sync can help: {} leaves part of an append. Give each record a length and a checksum, "
        "and drop "
        "a bad tail at start-up; or write a temporary file, fsync it, rename it over the old one, "
        "and fsync the directory",
        when);
  }
  return fmt::format(
      "no sync can help: {} leaves the files half changed, since they are {} in place. Write a "
      "temporary file, fsync it, rename it over the old one, and fsync the directory",
      when, last.changes_data() ? "overwritten" : "changed");
}

Recording WithSteps(const Court& court, const std::vector<Step>& steps) {
  const Recording& original = court.recording();
  Recording amended{faults::Journal(original.journal.start()), {}, original.stacks};
  faults::DiskState disk = original.journal.start();
  const auto append = [&](Entry entry, const faults::Origin& origin) {
    disk.Apply(amended.journal.Append(std::move(entry)));
    amended.origins.push_back(origin);
  };
  std::vector<Sequence> moved_to;
  for (const faults::EntryPtr& entry : original.journal.entries()) {
    const faults::Origin& origin = original.origins[entry->sequence];
    moved_to.push_back(disk.next_sequence());
    for (const Step& step : steps) {
      if (step.stack != origin.stack || entry->kind == Entry::Kind::kSync ||
          step.signature != court.SignatureOf(entry->sequence))
        continue;
      std::set<faults::Inode> owners;
      for (const faults::Pending& operation : disk.pending())
        owners.insert(operation.entry->owner());
      for (const faults::Inode owner : owners) {
        if (court.PatternOf(owner) != step.files) continue;
        append({.kind = Entry::Kind::kSync,
                .inode = owner,
                .covers_before = disk.next_sequence(),
                .text = "added"},
               {"fsync", {}, origin.program, disk.durable().Get(owner).label});
      }
    }
    Entry copy = *entry;
    if (copy.kind == Entry::Kind::kSync) copy.covers_before = moved_to.at(copy.covers_before);
    append(std::move(copy), origin);
  }
  return amended;
}

class Adviser {
 public:
  Adviser(Court& court, Budget budget, const Monitor& monitor)
      : court_(court), whole_(std::move(budget)), monitor_(monitor) {
    whole_.keep_going = false;
    glance_ = whole_;
    glance_.states = std::min(whole_.states, kStatesInAGlance);
  }

  Fix Run(const Defect& first) {
    for (Remedy remedy = RemedyFor(court_, first); remedy.step && IsNew(*remedy.step);) {
      steps_.push_back(*remedy.step);
      if (const std::optional<Remedy> next = Probe(steps_, glance_)) {
        remedy = *next;
        continue;
      }
      Prune();
      const std::optional<Remedy> next = Probe(steps_, whole_);
      if (!next) return Verified();
      remedy = *next;
      if (remedy.step) remedy.step->needed = true;
    }
    return {{}, false, obstacle_};
  }

 private:
  struct Remedy {
    std::optional<Step> step;
  };

  Remedy RemedyFor(Court& court, const Defect& defect) {
    std::optional<Step> step = StepAgainst(court, defect);
    obstacle_ =
        step ? fmt::format("no set of up to {} added syncs was found that removes it", kMaxSteps)
             : WhyNoSyncHelps(court, defect);
    return {std::move(step)};
  }

  bool IsNew(const Step& step) const {
    return steps_.size() < kMaxSteps &&
           std::ranges::none_of(
               steps_,
               [&](const Step& old) {
                 return std::tie(old.files, old.signature, old.stack) ==
                        std::tie(step.files, step.signature, step.stack);
               });
  }

  // Nothing if the search finds no defect with these steps.
  std::optional<Remedy> Probe(const std::vector<Step>& steps, const Budget& budget) {
    const Recording amended = WithSteps(court_, steps);
    Court court(amended, court_.scenario(), court_.clerk());
    searched_ = {};
    Search(court, {budget, true}, monitor_, searched_);
    if (searched_.defects.empty() ||
        budget.accepted.contains(IdOf(searched_.defects.back().failure)))
      return std::nullopt;
    return RemedyFor(court, searched_.defects.back());
  }

  void Prune() {
    for (size_t index = 0; index < steps_.size() && steps_.size() > 1;) {
      std::vector<Step> fewer = steps_;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(index));
      if (steps_[index].needed || Probe(fewer, glance_)) {
        ++index;
      } else {
        steps_ = std::move(fewer);
      }
    }
  }

  Fix Verified() const {
    Fix fix{{},
            true,
            fmt::format("with {} in the journal, {}{} passed", steps_.size() == 1 ? "it" : "them",
                        searched_.coverage->exhaustive() ? "all " : "",
                        Counted(searched_.tally.crash_states, "crash state"))};
    for (const Step& step : steps_) fix.steps.push_back(step.words);
    return fix;
  }

  Court& court_;
  Budget whole_;
  Budget glance_;
  const Monitor& monitor_;
  std::vector<Step> steps_;
  std::string obstacle_;
  SearchResult searched_;  // by the latest probe
};

}  // namespace

Fix Suggest(Court& court, const Defect& defect, const Budget& budget, const Monitor& monitor) {
  if (court.MetError(defect.incident)) {
    return {{},
            false,
            "no added sync can help: check the result of that call, and promise nothing that "
            "depends on it. "
            "After a failed fsync, stop or write the data again, since a second fsync succeeds and "
            "writes nothing"};
  }
  return Adviser(court, budget, monitor).Run(defect);
}

}  // namespace unplug::fuzz
