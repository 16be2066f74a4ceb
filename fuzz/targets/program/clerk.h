// Runs a judge's command on states, several at a time, and remembers what came of it.
#pragma once

#include <unordered_map>

#include "fuzz/targets/program/stage.h"

namespace unplug::fuzz {

// The command has given two different results for one state.
class Inconsistency : public std::runtime_error {
 public:
  Inconsistency(const char* words, faults::Image state, Job its_job)
      : std::runtime_error(words), image(std::move(state)), job(std::move(its_job)) {}

  faults::Image image;
  Job job;
};

// Throws Inconsistency unless both outcomes of the job, on this state, say the same.
void RequireAgreement(const Outcome& one, const Outcome& other, const faults::Image& image,
                      const Job& job);

// The quick ways to lay out a state, and judges that run side by side, can disturb a command. So a
// result that matters is checked again alone, on a plain copy.
class Clerk {
 public:
  // All arguments outlive this object. Stages start when they are first needed.
  Clerk(const std::string& scratch, const faults::Workplace& workplace, size_t jobs,
        const Monitor& monitor)
      : scratch_(scratch), workplace_(workplace), jobs_(jobs), monitor_(monitor) {}

  // Chooses the layout that suits states like these. Only the first call counts. The states have no
  // attributes of the "user." kind unless `has_attributes`, since a tmpfs may not take them.
  void Prepare(const std::vector<const faults::Image*>& samples, bool has_attributes = false);
  size_t jobs() const { return jobs_; }
  // In words; empty if no command has run.
  std::string layout() const;

  // After this much time from now, a job gets only a little longer than jobs have needed so far.
  // Asking for the outcome of one that was cut short in this way throws OutOfTime.
  void LimitTime(Seconds time);
  // Far longer than any job has taken to succeed.
  Seconds ample_time() const;

  // The key stands for the state and the job. Waits for a free stage, unless the key is known.
  void Submit(uint64_t key, const faults::Image& image, const Job& job);
  // With what it printed if it failed, or if the job asks for that.
  Outcome Run(uint64_t key, const faults::Image& image, const Job& job);
  // Runs it while no other job does. Remembers nothing, and leaves nothing out.
  Outcome RunOnce(const faults::Image& image, const Job& job, bool on_plain_copy);
  // Waits for all jobs.
  void Drain();
  // Whether the key needs no Submit.
  bool Knows(uint64_t key) const;
  // Of a key that is known: waits for its outcome, which comes without its output.
  const Outcome& Await(uint64_t key);

  // Tests whether our own haste explains the inconsistency: alone and on a plain copy the command
  // must be steady, and otherwise it must often go wrong. If so, forgets all results, goes on in
  // the careful way, and returns true.
  bool BecomeCarefulAfter(const Inconsistency& inconsistency);
  void BecomeCareful();

 private:
  struct Seat {
    std::unique_ptr<Stage> stage;
    std::optional<uint64_t> key;
    bool remembers_text = false;
    bool is_shortened = false;  // it has less time than its job's own timeout
  };

  std::unique_ptr<Stage> MakeStage(Isolation isolation) const;
  // Returns whether its time was shortened.
  bool Start(Stage& stage, Layout layout, const faults::Image& image, Job job);
  // Waits for one of the jobs that are running.
  void Collect();
  void Remember(const Seat& seat, Outcome outcome);

  const std::string& scratch_;
  const faults::Workplace& workplace_;
  size_t jobs_;
  const Monitor& monitor_;
  Layout layout_ = Layout::kCopy;
  bool careful_ = false;
  Isolation isolation_ = Isolation::kMounts;  // of the seats
  std::vector<Seat> seats_;
  std::unique_ptr<Stage> plain_stage_;  // with the machine's network, if the seats have their own
  Stopwatch since_limit_;
  Seconds limit_ = Seconds::max();
  Seconds longest_success_{};
  std::unordered_map<uint64_t, Outcome> outcomes_;     // without their output
  std::unordered_map<uint64_t, std::string> outputs_;  // by their hashes
  std::set<uint64_t> cut_short_;
  size_t bytes_kept_ = 0;
};

}  // namespace unplug::fuzz
