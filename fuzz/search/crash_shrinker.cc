#include "fuzz/search/crash_shrinker.h"

#include <fmt/format.h>

#include <algorithm>

namespace unplug::fuzz {
namespace {

// For a hang, each try at which takes the whole timeout.
constexpr Seconds kTimeToShrinkAHang{60};
constexpr size_t kMaxTriesToDropHarms = 400;
constexpr size_t kFewHarms = 16;

class CrashShrinker {
 public:
  CrashShrinker(CrashChecker& checker, Defect defect)
      : checker_(checker),
        best_(std::move(defect)),
        time_(checker.judge().traits().time_to_shrink) {}

  Defect Run() {
    try {
      if (time_ < Seconds::max()) SpareWholeDirectories();
      if (best_.failure.kind == kHang) time_ = std::min(time_, kTimeToShrinkAHang);
      for (bool smaller = true; smaller;) {
        const auto before = std::pair(best_.crash.point, harms().size());
        DropHarms();
        MoveEarlier();
        SimplifyFates();
        smaller = before != std::pair(best_.crash.point, harms().size());
      }
    } catch (const OutOfTime&) {
      best_.cut_short = true;
    }
    if (checker_.judge().traits().gives_symptoms) best_.failure.cause += "; " + Cause();
    return std::move(best_);
  }

 private:
  const std::vector<faults::Harm>& harms() const { return best_.crash.plan.harms; }

  std::string Cause() {
    const Crash& crash = best_.crash;
    const Recording& recording = *crash.recording;
    if (crash.plan.damage) return "damage to " + recording.PatternOf(crash.plan.damage->inode);
    const std::optional<faults::Sequence> last = crash.overtaker();
    if (harms().empty()) return last ? "a stop after " + recording.SignatureOf(*last) : "the start";
    const faults::Sequence harmed = harms()[0].operation;
    return fmt::format(
        "{}{}, before {}", recording.SignatureOf(harmed),
        FindPending(checker_.DiskBefore(crash), harmed)->fsync_failed ? " whose sync failed" : "",
        last ? recording.SignatureOf(*last) : "nothing");
  }

  // Takes the candidate if it still fails. With `exactly`, it must have all its forced losses.
  bool Keep(Crash candidate, bool exactly = false) {
    if (watch_.elapsed() > time_) return false;
    const faults::DiskState& before = checker_.DiskBefore(candidate);
    if (!PermitsEach(before, candidate.plan) || (exactly && !Permits(before, candidate.plan)))
      return false;
    candidate.plan = SpareIgnored(before, candidate.plan);
    std::optional<faults::Failure> failure =
        Permits(before, candidate.plan) ? checker_.FailsAlike(best_, before, candidate.plan)
                                        : std::nullopt;
    if (!failure) return false;
    best_.crash = std::move(candidate);
    best_.failure = std::move(*failure);
    return true;
  }

  // Where there is time for only a few tries: spares all names at once, and then the data below
  // each directory at the top. Few failures need them all.
  void SpareWholeDirectories() {
    const faults::DiskState before = checker_.DiskBefore(best_.crash);
    const auto group_of = [&](const faults::Entry& entry) {
      const std::string& label = before.durable().Get(entry.inode).label;
      return entry.changes_names() ? "/" : label.substr(0, label.find('/'));
    };
    std::set<std::string> groups;
    for (const faults::Harm& harm : harms())
      groups.insert(group_of(best_.crash.recording->EntryAt(harm.operation)));
    for (const std::string& group : groups) {
      Crash candidate = best_.crash;
      candidate.plan = Spare(before, candidate.plan,
                             [&](const faults::Entry& entry) { return group_of(entry) == group; });
      if (candidate.plan.harms.size() < harms().size()) Keep(candidate);
    }
  }

  // Early ones first: a loss at the end of a file needs no writes out of order, so more disks can
  // show it.
  void DropHarms() {
    size_t tries = 0;
    for (size_t chunk = harms().size() > kFewHarms ? harms().size() / 2 : 1; chunk > 0;
         chunk /= 2) {
      for (size_t kept = 0; kept < harms().size() && tries < kMaxTriesToDropHarms; ++tries) {
        const size_t count = harms().size();
        const size_t length = std::min(chunk, count - kept);
        Crash candidate = best_.crash;
        const auto first = candidate.plan.harms.begin() + static_cast<ptrdiff_t>(kept);
        candidate.plan.harms.erase(first, first + static_cast<ptrdiff_t>(length));
        if (!Keep(candidate, /*exactly=*/true)) kept += length;
      }
    }
  }

  bool KeepAt(faults::Sequence point) {
    // The order of stores through a mapping is not known, so only a loss can part them.
    const bool loses = best_.crash.plan.kind == faults::CrashPlan::Kind::kPowerLoss &&
                       checker_.faults().Has(faults::Fault::kLose);
    while (!loses && point < best_.crash.point && best_.crash.journal->At(point).mapped) ++point;
    Crash candidate = best_.crash;
    candidate.point = point;
    std::erase_if(candidate.plan.harms,
                  [&](const faults::Harm& harm) { return harm.operation >= point; });
    return point < best_.crash.point && Keep(candidate);
  }

  // Goes back in growing steps, and so stays within the stretch of points at which this failure
  // shows. A jump to the middle could land on another bug, and hide this one.
  void MoveEarlier() {
    const faults::Journal& journal = *best_.crash.journal;
    const faults::Entry* promise = journal.PromiseBefore(best_.crash.point);
    faults::Sequence low = !harms().empty()     ? harms()[0].operation
                           : promise != nullptr ? promise->sequence + 1
                                                : 0;
    // What an injected error has led to shows at each later promise too, and is one finding.
    if (const Recording& recording = *best_.crash.recording;
        harms().empty() && recording.HasErrorBefore(low))
      low = recording.hits[0].next_entry;
    low = std::max({low, journal.start().next_sequence(), best_.crash.recording->aimed_from});
    for (faults::Sequence step = 1; low < best_.crash.point;) {
      const faults::Sequence point =
          best_.crash.point - std::min(step, (best_.crash.point - low + 1) / 2);
      if (KeepAt(point)) {
        step *= 2;
      } else {
        low = point + 1;
      }
    }
  }

  void SimplifyFates() {
    if (!checker_.faults().Has(faults::Fault::kLose)) return;
    for (size_t index = 0; index < std::min(harms().size(), kFewHarms); ++index) {
      if (harms()[index].fate == faults::Fate::kLost) continue;
      Crash candidate = best_.crash;
      candidate.plan.harms[index] = {harms()[index].operation, faults::Fate::kLost};
      Keep(candidate);
    }
  }

  CrashChecker& checker_;
  Defect best_;
  Seconds time_;
  Stopwatch watch_;
};

}  // namespace

Defect ShrinkCrash(CrashChecker& checker, Defect defect) {
  return CrashShrinker(checker, std::move(defect)).Run();
}

}  // namespace unplug::fuzz
