// The interface between the search and the code under test.
#pragma once

#include <functional>
#include <memory>

#include "faults/crash_plan.h"
#include "faults/machine.h"
#include "fuzz/core/audience.h"
#include "fuzz/core/result.h"
#include "fuzz/core/run.h"
#include "fuzz/core/story.h"

namespace unplug::fuzz {

// What a state was found to hold. On an honest disk all but the first are findings.
enum class Verdict : uint8_t { kWhole, kLostSuffix, kRefused, kSilentlyWrong };
inline constexpr std::array<const char*, 4> kVerdictNames = {"whole", "lost-suffix", "refused",
                                                             "silently-wrong"};

// The crash that a machine has come up from.
struct Crash {
  faults::Sequence point = 0;  // in the latest life's journal; the promises before it count
  bool lied = false;           // only the lying-disk contract holds
  bool thorough = false;       // also make the checks that are too slow for every state
  std::optional<faults::Damage> damage;  // the chop or the rot, if that is how the disk has lied
};

// A target's memory of one run. Both calls run as the machine's main task, and report a finding
// through its scheduler's Fail.
class Trial {
 public:
  virtual ~Trial() = default;

  // Starts up from the machine's disk, which is empty or a crash state of the life before, and
  // performs the life's operations.
  virtual void Live(faults::Machine& machine, const Life& life) = 0;

  // Recovers from the machine's disk and judges the result. Marks the end of recovery with a
  // promise, so that the search can crash what comes before it. Changes no later verdict.
  virtual Verdict Judge(faults::Machine& machine, const Crash& crash) = 0;

  // The kinds of the operations that were in flight at this point of the latest life.
  virtual std::vector<uint32_t> OperationsAt(faults::Sequence /*point*/) const { return {}; }
  // Whether it has crashed a further disk by itself, under the run's profile.
  virtual bool has_own_crashes() const { return false; }
  // Adds the probes and operations so far.
  virtual void Count(Tally& tally) const = 0;
};

struct Workload {
  Knobs knobs;
  std::vector<Clients> lives;
  uint32_t most_states_per_life = UINT32_MAX;
};

class Target {
 public:
  virtual ~Target() = default;

  virtual std::vector<std::string> ProbeNames() const = 0;
  // By kind. Case files hold these, so they never change.
  virtual std::vector<std::string> OperationNames() const = 0;
  // Throws BadCase for a run that cannot be performed, or whose verdict would mean nothing.
  virtual void Validate(const Run& run) const = 0;
  // The same for the same arguments. Never called inside a task.
  virtual Workload Generate(uint64_t seed, faults::FaultSet faults) const = 0;
  // Whether Generate could have made it, or one that costs about as much.
  virtual bool Generates(const Operation& /*operation*/) const { return true; }
  // Follows each change to an operation's arguments, for a target that gives operations a text.
  virtual void Redraw(Operation& /*operation*/) const {}
  // The values of its knobs that are least likely to matter to a finding.
  virtual Knobs PlainKnobs() const { return {}; }

  // Otherwise a run is made of real processes. It then differs from one time to the next, and its
  // finding's case holds all that a replay needs.
  virtual bool is_simulated() const = 0;
  // Otherwise it is a user's code, which may keep state in globals, print, or block the thread.
  // Each finding is then performed twice and gets its worker replaced, and what it prints is
  // captured.
  virtual bool is_trusted() const { return true; }
  // Stops at the first finding.
  virtual RunResult Perform(const Run& run, faults::FiberPool& fibers,
                            const Audience& audience) const = 0;
};

// One that runs on the simulated machine, and so repeats itself exactly.
class SimulatedTarget : public Target {
 public:
  bool is_simulated() const final { return true; }
  // About 1 run in 50 is performed twice, or 1 in 10 without trust, and must give the same digest.
  RunResult Perform(const Run& run, faults::FiberPool& fibers,
                    const Audience& audience) const final;

  // The arguments outlive the trial.
  virtual std::unique_ptr<Trial> Start(const Run& run, faults::FiberPool& fibers,
                                       const Narrator& narrator) const = 0;

 private:
  mutable bool has_performed_ = false;  // in this process
};

}  // namespace unplug::fuzz
