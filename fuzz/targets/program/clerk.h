// Runs a judge's command on states, several at a time, and remembers what came of it.
#pragma once

#include <deque>
#include <unordered_map>

#include "fuzz/targets/program/stage.h"

namespace unplug::fuzz {

// The command has given two different results for one state.
class Inconsistency : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The quick ways to lay out a state, and judges that run side by side, can disturb a command. So a
// result that matters is checked again alone, on a plain copy.
class Clerk {
 public:
  // All arguments outlive this object. Stages start when they are first needed.
  Clerk(const std::string& scratch, const faults::Workplace& workplace, size_t jobs,
        const Monitor& monitor)
      : scratch_(scratch), workplace_(workplace), jobs_(jobs), monitor_(monitor) {}

  // Chooses the layout that suits states like these. Only the first call counts.
  void Prepare(const std::vector<const faults::Image*>& samples);
  size_t jobs() const { return jobs_; }
  // In words; empty if no command has run.
  std::string layout() const;

  // The key stands for the state and the job. Waits for a free stage, unless the key is known.
  void Submit(uint64_t key, const faults::Image& image, const Job& job);
  // With output, but without errors if it succeeded.
  Outcome Await(uint64_t key);
  Outcome Run(uint64_t key, const faults::Image& image, const Job& job);

  // While no other job runs. Remembers nothing, and leaves nothing out.
  Outcome RunOnce(const faults::Image& image, const Job& job, bool on_plain_copy);
  // Waits for all jobs.
  void Drain();
  // Whether the key needs no Submit.
  bool Knows(uint64_t key) const;
  // Waits, and says whether the job succeeded with this output.
  bool Printed(uint64_t key, uint64_t output_hash);

  // Within `work`, each key is run once more. Throws Inconsistency if that changes its result.
  void Recheck(const std::function<void()>& work, bool on_plain_copy);
  // Forgets all results, and goes on alone and on plain copies. False if it did so already.
  bool BecomeCareful();

 private:
  struct Seat {
    std::unique_ptr<Stage> stage;
    std::optional<uint64_t> key;
    bool output_matters = false;
  };

  // Waits for one of the jobs that are running.
  void Collect();
  void Remember(uint64_t key, Outcome outcome, bool output_matters);

  const std::string& scratch_;
  const faults::Workplace& workplace_;
  size_t jobs_;
  const Monitor& monitor_;
  Layout layout_ = Layout::kCopy;
  bool careful_ = false;
  std::vector<Seat> seats_;
  std::unordered_map<uint64_t, Outcome> outcomes_;     // without their output
  std::unordered_map<uint64_t, std::string> outputs_;  // by their hashes
  size_t bytes_kept_ = 0;
  std::optional<std::set<uint64_t>> rechecked_;
};

}  // namespace unplug::fuzz
