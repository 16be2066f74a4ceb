// Checks the crash states of one recording: the second half of what a target does.
#pragma once

#include <any>
#include <memory>

#include "faults/model/crash_walk.h"
#include "fuzz/case/case_file.h"
#include "fuzz/search/demonstration.h"
#include "fuzz/search/monitor.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

struct Recording;
using RecordingPtr = std::shared_ptr<const Recording>;

// What a state was found to hold. On an honest disk all but the first are findings.
enum class Verdict : uint8_t {
  kWhole,
  kLostSuffix,
  kRefused,
  kSilentlyWrong,
  kFailedJudge,  // a user's, which does not tell which of the last three it is
};
inline constexpr std::array<const char*, 5> kVerdictNames = {"whole", "lost-suffix", "refused",
                                                             "silently-wrong", "failed-judge"};

// Two kinds of finding that the search itself must know.
inline constexpr const char* kHang = "hang";        // something does not end
inline constexpr const char* kPartial = "partial";  // a state lies between two promises

// A crash state, with all that a judge may know of its crash.
struct CheckedState {
  static CheckedState Of(const faults::CrashState& state, bool thorough = false);

  faults::DiskState disk;
  faults::Sequence point = 0;            // in the recording; the promises before it count
  faults::Sequence first_harm = 0;       // the earliest entry that is not whole, or else the point
  bool lied = false;                     // only the lying-disk contract holds
  bool thorough = false;                 // also make the checks that are too slow for every state
  bool killed = false;                   // the power did not fail
  std::optional<faults::Damage> damage;  // the chop or the rot, if that is how the disk has lied
};

struct CheckResult {
  std::optional<faults::Failure> failure;
  Verdict verdict = Verdict::kWhole;
  bool rejected = false;  // the judge has said no, whether or not that is a failure
  bool is_mild = false;   // a graver failure close by would be reported in its place
  std::string doubt;      // why the judge cannot tell, if that is so
  // If this is set, the search crashes it now and then, up to its first promise.
  RecordingPtr recovery;
  std::any memory;  // for the trial, should the next life start from this state
};

// The judge has given two different results for one state, so none of its results counts.
class UnreliableJudge : public std::runtime_error {
 public:
  UnreliableJudge(const std::string& words, bool cured)
      : std::runtime_error(words), is_cured(cured) {}

  bool is_cured;  // it will be more careful from now on, so the search can start again
};

// Only Check is needed. Any call may throw Interruption, OutOfTime or UnreliableJudge.
class Judge {
 public:
  struct Traits {
    size_t window = 1;  // how many states may be submitted before the first is checked
    // A failure's cause says only what went wrong, and the search adds the calls that led to it.
    bool gives_symptoms = false;
    Seconds time_to_shrink = Seconds::max();  // one crash
  };

  virtual ~Judge() = default;
  // Recovers from the state and judges the result. Changes no later result.
  virtual CheckResult Check(const CheckedState& state) = 0;

  virtual Traits traits() const { return {}; }
  // Returns a number that is equal for states that take only one check together, or nothing.
  virtual std::optional<uint64_t> KeyOf(const CheckedState& /*state*/) { return std::nullopt; }
  // Is told of each state that the search has chosen, before its Check. It may start that in the
  // background, or count probes.
  virtual void Submit(const CheckedState& /*state*/, const faults::DiskState& /*before*/,
                      const faults::CrashPlan& /*plan*/) {}
  // Makes sure that a failure is no accident, and returns all that the check has printed.
  virtual std::string Recheck(const CheckedState& /*state*/) { return ""; }
  // Tries the judge with no crash, and on plainly broken files. Returns whether it rejects any.
  virtual bool SelfTest(const Monitor& /*monitor*/) { return true; }
  // Makes a check that runs unusually long throw OutOfTime, after this much time from now.
  virtual void LimitTime(Seconds /*time*/) {}
  // For a ranked target: returns a judge of the same states, which pass if the next life can do its
  // work on them.
  virtual std::shared_ptr<Judge> OfNextLife() { return nullptr; }
  // For a target whose runs do not repeat: adds to the case what Target::Restore needs. The state
  // is null if the life itself has failed.
  virtual void Save(const CheckedState* /*state*/, Case& /*saved*/) {}
  // For the judge that Target::Restore returns: shows how its state fails.
  virtual Demonstration Demonstrate(const CheckedState& /*state*/) {
    throw std::logic_error("only the judge of a saved state can show it");
  }
};

// Returns a judge that holds each state to the promises at `original(point)` of `judge`. It is for
// a journal that stands in for the judge's own: a recovery's, or one with added syncs.
std::shared_ptr<Judge> AtOtherPoints(std::shared_ptr<Judge> judge,
                                     std::function<faults::Sequence(faults::Sequence)> original);

}  // namespace unplug::fuzz
