#include "faults/process/async_calls.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <thread>

#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

// For a program that polls its queue with no system call.
constexpr std::chrono::milliseconds kLongestHiding{5};
constexpr std::chrono::microseconds kTimeBetweenPolls{20};

}  // namespace

void AsyncCalls::Begin(const Tracer::Event& call) {
  const Tracee tracee(call.task);
  if (call.value == SYS_io_uring_setup || call.value == SYS_io_uring_register) {
    if (const auto refusal = Rings::RefusalOf(tracee, call.value, call.arguments)) {
      if (!refusal->what.empty()) observer_.NoteRefusal(refusal->what);
      return Tracer::Refuse(call.task, -refusal->error);
    }
    followed_[call.task] = {call};
    return Tracer::Follow(call.task);
  }

  Split split{call};
  if (static_cast<int32_t>(call.arguments[1]) <= 0) return Tracer::Resume(call.task);
  if (call.value == SYS_io_submit) {
    split.submission = AioSubmission(tracee, call.arguments);
  } else if (Ring* ring = rings_.Find(tracee, call.arguments[0])) {
    split.submission = RingSubmission(tracee, call.arguments, *ring);
  }
  const std::optional<Arguments> part = split.submission ? NextPart(split) : std::nullopt;
  if (!part) return Tracer::Resume(call.task);
  // A handler's calls would come in between.
  split.blocked_signals = Tracer::BlockSignals(call.task, UINT64_MAX);
  current_ = std::move(split);
  Tracer::SetArguments(call.task, *part);
  Tracer::Follow(call.task);
}

bool AsyncCalls::NeedsWatching(const AsyncRequest& request) const {
  return request.is_awaited || observer_.Matters(request.call);
}

std::optional<Arguments> AsyncCalls::NextPart(Split& split) {
  Submission& submission = *split.submission;
  size_t chain = split.submitted;  // the start of that of the first request that needs watching
  for (size_t index = chain;;) {
    if (index >= submission.size()) return std::nullopt;
    const AsyncRequest request = submission.Read(index);
    if (NeedsWatching(request)) break;
    index += request.width;
    if (request.drains) SettleAll();
    if (!request.links_next) chain = index;
  }
  if (chain > split.submitted) {
    split.follows_last = false;
    return submission.Part(split.submitted, split.in_part = chain - split.submitted);
  }

  const AsyncRequest& request = split.awaited.emplace(submission.Read(chain));
  if (!NeedsWatching(request) && !request.ends_by_itself)
    throw std::runtime_error(
        "io_uring cannot be recorded here: a request on a file is linked after one that may wait "
        "for another process; have the program use plain calls");
  if (request.drains) SettleAll();
  if (split.follows_last && !unseen_.empty())
    SettleIf([last = &unseen_.back()](const Unseen& one) { return &one == last; });
  submission.Await(chain, observer_.BeginRequest(split.call.task, request.call));
  return submission.Part(chain, split.in_part = request.width);
}

bool AsyncCalls::Handle(const Tracer::Event& event) {
  using Kind = Tracer::Event::Kind;
  const bool is_current = current_ && current_->call.task == event.task;
  const auto followed = followed_.find(event.task);
  if (event.kind == Kind::kEnd || event.kind == Kind::kExec) {
    if (is_current) current_.reset();
    followed_.erase(event.task);
    if (blind_task_ == event.task) blind_task_ = 0;
    if (!current_ && blind_task_ == 0) SettleUntested();
    Settle(false);
    return false;
  }
  if (event.kind == Kind::kEntry) {
    if (blind_task_ == event.task && reveal_ && !std::exchange(reveal_, {})()) SettleUntested();
    // The next event of the task says whether the filter stops at this call.
    blind_task_ == event.task ? Tracer::Follow(event.task) : Tracer::Resume(event.task);
    return true;
  }
  if (!is_current && followed == followed_.end()) {
    if (event.kind == Kind::kReturn && blind_task_ == event.task) SettleUntested();
    return false;
  }
  if (event.kind == Kind::kCall) {
    Tracer::Follow(event.task);
  } else if (is_current) {
    OnReturn(event.value);
  } else {
    Split split = std::move(followed_.extract(followed).mapped());
    if (split.submission) Finish(split, event.value, false);
    if (!split.submission && event.value >= 0)
      rings_.Note(Tracee(event.task), split.call.value, split.call.arguments, event.value);
    if (!split.submission) Tracer::Resume(event.task);
  }
  return true;
}

void AsyncCalls::OnReturn(int64_t result) {
  Split& split = *current_;
  const pid_t task = split.call.task;
  if (split.is_at_rest || (split.in_part > 0 && result != static_cast<int64_t>(split.in_part))) {
    if (split.awaited) EndRequest(split, result < 0 ? result : -EAGAIN);
    Tracer::BlockSignals(task, split.blocked_signals);
    Finish(split, result, split.is_at_rest);
    return current_.reset();
  }
  split.submitted += std::exchange(split.in_part, 0);
  if (split.awaited) {
    if (const std::optional<int64_t> posted = split.submission->TakeResult())
      EndRequest(split, *posted);
  }
  if (split.awaited) std::this_thread::sleep_for(kTimeBetweenPolls);
  const std::optional<Arguments> part =
      split.awaited ? split.submission->Part(split.submitted, 0) : NextPart(split);
  Tracer::CallAgain(task, split.call.value, part.value_or(split.submission->Rest(split.submitted)));
  if (!part) BeginRest();
  Tracer::Resume(task);
}

void AsyncCalls::EndRequest(Split& split, int64_t result) {
  const AsyncRequest request = *std::exchange(split.awaited, std::nullopt);
  unseen_.push_back({observer_.EndRequest(split.call.task, request.call, result),
                     split.submission->TestForSeen()});
  split.follows_last = request.links_next;
  if (request.drains) SettleAll();
}

void AsyncCalls::BeginRest() {
  Split& split = *current_;
  const bool waits = split.call.value == SYS_io_uring_enter &&
                     (split.call.arguments[3] & IORING_ENTER_GETEVENTS) != 0;
  // What is linked after the last request, such as a reply, may start now.
  split.is_at_rest = !waits && (!split.follows_last || split.submitted == split.submission->size());
  if (split.is_at_rest) return;
  Tracer::BlockSignals(split.call.task, split.blocked_signals);
  followed_[split.call.task] = std::move(split);
  current_.reset();
  SettleUntested();
}

void AsyncCalls::Finish(Split& split, int64_t result, bool may_hide) {
  const pid_t task = split.call.task;
  const auto submitted = static_cast<int64_t>(split.submitted);
  Tracer::SetResult(task, submitted == 0 ? result : submitted + std::max<int64_t>(result, 0),
                    split.call.arguments);
  // Another thread could be looking at the queue.
  const bool tries_to_hide = may_hide && !reveal_ && IsOnlyThread(task);
  if (tries_to_hide) reveal_ = split.submission->Hide();
  if (tries_to_hide && reveal_) {
    blind_task_ = task;
    hidden_at_ = std::chrono::steady_clock::now();
    return Tracer::Follow(task);
  }
  if (may_hide) SettleUntested();
  Tracer::Resume(task);
}

// The kernel's workers are threads of the process too, but are not traced.
bool AsyncCalls::IsOnlyThread(pid_t task) const {
  const Descriptor threads(
      open(("/proc/" + std::to_string(task) + "/task").c_str(), O_RDONLY | O_CLOEXEC));
  return threads && std::ranges::count_if(ListNames(threads.get()), [&](const std::string& name) {
                      return tasks_.contains(std::stoi(name));
                    }) == 1;
}

void AsyncCalls::Tend() {
  if (reveal_ && !current_ && std::chrono::steady_clock::now() - hidden_at_ > kLongestHiding)
    SettleUntested();
}

void AsyncCalls::NoteCall(pid_t task) {
  if (blind_task_ == 0) SettleUntested();
  Settle(false);
  // The task may look at its results once this call is over.
  if (blind_task_ == task) blind_task_ = 0;
}

std::vector<Sequence> AsyncCalls::Incomplete() const {
  std::vector<Sequence> entries;
  for (const Unseen& request : unseen_) {
    for (Sequence entry = request.effect.first_entry; entry < request.effect.end_entry; ++entry)
      entries.push_back(entry);
  }
  return entries;
}

void AsyncCalls::SettleUntested() {
  if (reveal_) std::exchange(reveal_, {})();
  blind_task_ = 0;
  rings_.ForgetKnownTails();
  SettleIf([](const Unseen& request) { return !request.is_seen; });
}

void AsyncCalls::Settle(bool all) {
  SettleIf([&](const Unseen& request) { return all || (request.is_seen && request.is_seen()); });
}

void AsyncCalls::SettleIf(const std::function<bool(const Unseen&)>& is_seen) {
  std::vector<Unseen> left;
  for (Unseen& request : unseen_) {
    if (!is_seen(request)) {
      left.push_back(std::move(request));
    } else if (request.effect.journal_sync) {
      request.effect.journal_sync();
    }
  }
  unseen_ = std::move(left);
}

}  // namespace unplug::faults
