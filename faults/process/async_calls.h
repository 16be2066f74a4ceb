// Records io_uring and Linux AIO.
//
// A task that submits requests on files is made to submit them one by one, each once the one before
// is complete. So each is watched like a plain call. That order is ours, and the program cannot
// rely on it: until the program can have seen a request's result, or a link or a drain puts another
// request after it, no sync covers what the request wrote, and its own sync is not in the journal.
#pragma once

#include <chrono>
#include <set>

#include "faults/model/entry.h"
#include "faults/process/rings.h"
#include "faults/process/tracer.h"

namespace unplug::faults {

class AsyncCalls {
 public:
  // What a complete request has left to do.
  struct Effect {
    Sequence first_entry = 0;
    Sequence end_entry = 0;
    std::function<void()> journal_sync;  // empty unless it is a sync
  };

  // The recorder's side.
  class Observer {
   public:
    // Whether the call could change a file or print a promise.
    virtual bool Matters(const FileCall& call) const = 0;
    // Looks at a request before it is submitted. Returns the errno that it is to fail with, or
    // zero.
    virtual int BeginRequest(pid_t task, const FileCall& call) = 0;
    virtual Effect EndRequest(pid_t task, const FileCall& call, int64_t result) = 0;
    virtual void NoteRefusal(std::string_view what) = 0;

   protected:
    ~Observer() = default;
  };

  // `tasks` are all that are traced, at any time.
  AsyncCalls(Observer& observer, const std::set<pid_t>& tasks)
      : observer_(observer), tasks_(tasks) {}

  // Takes over a task at a call of the kind kAsync, after NoteCall.
  void Begin(const Tracer::Event& call);
  // Sees each event of the tracer first. Returns whether it has dealt with it.
  bool Handle(const Tracer::Event& event);
  // Whether a request is under way. No other call may start then.
  bool is_busy() const { return current_.has_value(); }
  // Whether results are hidden, so that Tend is due within a millisecond or so.
  bool hides() const { return static_cast<bool>(reveal_); }
  void Tend();

  // Is told that the task begins a system call.
  void NoteCall(pid_t task);
  // Returns the entries that a sync which begins now does not cover.
  std::vector<Sequence> Incomplete() const;
  // Takes all results for seen.
  void SettleAll() { Settle(true); }

 private:
  // A call that has been split, or that is only followed.
  struct Split {
    Tracer::Event call;
    std::unique_ptr<Submission> submission;
    uint64_t blocked_signals = 0;  // by the task itself
    size_t submitted = 0;
    size_t in_part = 0;  // the requests that the call under way submits
    std::optional<AsyncRequest> awaited;
    bool follows_last = false;  // a link puts the next request after the one before
    bool is_at_rest = false;    // the call under way is the last
  };
  struct Unseen {
    Effect effect;
    std::function<bool()> is_seen;  // see Submission::TestForSeen
  };

  bool NeedsWatching(const AsyncRequest& request) const;
  // Returns the arguments of the next part, or nothing if no further request needs watching.
  std::optional<Arguments> NextPart(Split& split);
  void OnReturn(int64_t result);
  void EndRequest(Split& split, int64_t result);
  void BeginRest();
  void Finish(Split& split, int64_t result, bool may_hide);
  bool IsOnlyThread(pid_t task) const;
  // Takes results for seen: `all` of them, or else those whose test says so.
  void Settle(bool all);
  void SettleUntested();
  void SettleIf(const std::function<bool(const Unseen&)>& is_seen);

  Observer& observer_;
  const std::set<pid_t>& tasks_;
  Rings rings_;
  std::optional<Split> current_;
  std::map<pid_t, Split> followed_;  // the other tasks need not wait for these
  std::vector<Unseen> unseen_;

  // Results stay hidden until the task that submitted them begins its next system call, whichever
  // it is. So that one call is known to be made without them.
  pid_t blind_task_ = 0;
  std::function<bool()> reveal_;
  std::chrono::steady_clock::time_point hidden_at_;
};

}  // namespace unplug::faults
