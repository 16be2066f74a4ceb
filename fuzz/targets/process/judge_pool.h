// Runs a judge's command on states, several at a time, and remembers what came of it.
#pragma once

#include <unordered_map>

#include "faults/system/block_store.h"
#include "fuzz/search/judge.h"
#include "fuzz/search/result.h"
#include "fuzz/targets/process/sandbox.h"
#include "fuzz/targets/process/shortcuts.h"

namespace unplug::fuzz {

// The quick ways to lay out a state, and judges that run side by side, can disturb a command. So a
// result that matters is checked again alone, on a plain copy.
class JudgePool {
 public:
  // Makes an empty pool. All arguments outlive this object. Sandboxes start when they are first
  // needed.
  JudgePool(const std::string& scratch, const faults::ExecContext& exec_context, size_t jobs,
            const Monitor& monitor)
      : scratch_(scratch),
        exec_context_(exec_context),
        jobs_(jobs),
        monitor_(monitor),
        shortcuts_(monitor) {}

  // Chooses the layout that suits states like these. Only the first call counts. The states have no
  // attributes of the "user." kind unless `has_attributes`, since a tmpfs may not take them.
  void Prepare(const std::vector<const faults::Image*>& samples, bool has_attributes = false);
  // Has each job run on a network of its own if it can, also one that runs alone.
  void KeepOffNetwork() { is_off_network_ = true; }
  // Has it start jobs warm where it can, and with `skips` leave out the states that are equal in
  // all that a job looks at. Call it before Prepare.
  void AllowShortcuts(bool skips = true) {
    allows_shortcuts_ = true;
    allows_skips_ = skips;
  }
  // Adds what it has run, and what the time went to, since the last call.
  void MoveCountsTo(Tally& tally) { tally.Add(std::exchange(tally_, {})); }
  size_t jobs() const { return jobs_; }
  const std::string& scratch() const { return scratch_; }
  const faults::ExecContext& exec_context() const { return exec_context_; }
  // Returns the layout in words, or an empty text if no command has run.
  std::string layout() const;

  // Gives a job only a little longer than jobs have needed so far, after this much time from now.
  // Asking for the result of one that was cut short in this way throws OutOfTime.
  void LimitTime(Seconds time);
  // Returns a time far longer than any job has taken to succeed.
  Seconds ample_time() const;

  // Starts the job on the state. The key stands for the state and the job. Waits for a free
  // sandbox, unless the key is known.
  void Submit(uint64_t key, const faults::Image& image, const Job& job);
  // Returns the job's result, with what it printed if it failed, or if the job asks for that.
  JobResult Run(uint64_t key, const faults::Image& image, const Job& job);
  // Runs it while no other job does. Remembers nothing, and leaves nothing out.
  JobResult RunOnce(const faults::Image& image, const Job& job, bool on_plain_copy);
  // Runs the job on the state in the real directory, and returns the files that it leaves.
  faults::Image FilesAfter(const faults::Image& image, const Job& job, faults::BlockStore& store);
  // Waits for all jobs.
  void Drain();
  // Whether the key has a result or a running job, and so needs no Submit.
  bool Knows(uint64_t key) const;
  // Waits for the result of a key that is known, which comes without its output.
  const JobResult& Await(uint64_t key);

  // Throws UnreliableJudge unless the key's result says the same as another of the job, on this
  // state. If our own haste explains the difference, it gives that up first.
  void RequireAgreement(uint64_t key, const JobResult& other, const faults::Image& image,
                        const Job& job);
  // Forgets all results, and from now on runs one job at a time, on plain copies.
  void BecomeCareful();

 private:
  struct Slot {
    std::unique_ptr<Sandbox> sandbox;
    std::optional<uint64_t> key;
    bool remembers_text = false;
    bool is_shortened = false;  // it has less time than its job's own timeout
  };

  std::unique_ptr<Sandbox> MakeSandbox(Isolation isolation) const;
  // Returns whether its time was shortened.
  bool Start(Sandbox& sandbox, Layout layout, const faults::Image& image, Job job);
  JobResult Finish(Sandbox& sandbox);
  // Compares the key's result with that of a cold run.
  void Audit(uint64_t key, const faults::Image& image, Job job, const Shortcuts::Audit& audit);
  void Forget(const std::vector<uint64_t>& keys);
  // Waits for one of the jobs that are running.
  void Collect();
  // Whether the job is steady alone and on a plain copy, and otherwise often goes wrong.
  bool IsDisturbedByHaste(const faults::Image& image, const Job& job);
  void Remember(uint64_t key, const JobResult& result, bool remembers_text);

  const std::string& scratch_;
  const faults::ExecContext& exec_context_;
  size_t jobs_;
  const Monitor& monitor_;
  Shortcuts shortcuts_;
  bool allows_shortcuts_ = false;
  bool allows_skips_ = false;
  Tally tally_;
  Layout layout_ = Layout::kCopy;
  bool careful_ = false;
  bool is_off_network_ = false;
  Isolation isolation_ = Isolation::kMounts;  // of the slots
  std::vector<Slot> slots_;
  std::unique_ptr<Sandbox>
      plain_sandbox_;  // with the machine's network, if the slots have their own
  Stopwatch since_limit_;
  Seconds limit_ = Seconds::max();
  Seconds longest_success_{};
  std::unordered_map<uint64_t, JobResult> results_;    // without their output
  std::unordered_map<uint64_t, std::string> outputs_;  // by their hashes
  std::set<uint64_t> cut_short_;
  size_t bytes_kept_ = 0;
};

}  // namespace unplug::fuzz
