#include "fuzz/targets/process/judge_pool.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

#include "faults/system/real_directory.h"

namespace unplug::fuzz {
namespace {

// Up to here, a copy is quicker than a mount.
constexpr size_t kMaxFilesToCopy = 64;
constexpr uint64_t kMaxBytesToCopy = uint64_t{2} << 20;
constexpr uint64_t kMaxBytesInMemory = uint64_t{256} << 20;
constexpr size_t kMaxBytesKept = size_t{64} << 20;
// Of the test whether haste explains an inconsistency.
constexpr int kMinRounds = 2;
constexpr int kMaxRounds = 6;
constexpr Seconds kTimeForRounds{10};
constexpr int kRunsAlonePerRound = 3;

// Words for how they differ, or null.
const char* Disagreement(const JobResult& one, const JobResult& other, const Job& job) {
  if (one.succeeded() != other.succeeded()) return "succeeded once and failed once";
  if (job.output_matters && one.succeeded() && one.output_hash != other.output_hash)
    return "printed two different things";
  return nullptr;
}

}  // namespace

void JudgePool::RequireAgreement(uint64_t key, const JobResult& other, const faults::Image& image,
                                 const Job& job) {
  const char* words = Disagreement(Await(key), other, job);
  if (words == nullptr) return;
  const auto is_steady = [&] {
    for (int count = 0; count < kRunsAlonePerRound; ++count) {
      if (Disagreement(other, RunOnce(image, job, false), job) != nullptr) return false;
    }
    return true;
  };
  if (shortcuts_.Affects(key) && is_steady()) {
    Forget(shortcuts_.StopAll());
    throw UnreliableJudge(fmt::format("the search started anew, with no warm starts and no "
                                      "skipping: for one state, the judge {}",
                                      words),
                          true);
  }
  if (!IsDisturbedByHaste(image, job)) {
    throw UnreliableJudge(fmt::format("the judge is not deterministic: for one state, it {}; make "
                                      "it depend on the files alone, "
                                      "such as by sorting its output and leaving out times. If "
                                      "judges disturb each other, give "
                                      "--jobs 1",
                                      words),
                          false);
  }
  BecomeCareful();
  throw UnreliableJudge(
      fmt::format(
          "the judge was unreliable until it ran alone and on plain copies: for one state, it {}",
          words),
      true);
}

std::unique_ptr<Sandbox> JudgePool::MakeSandbox(Isolation isolation) const {
  if (is_off_network_ && isolation == Isolation::kMounts) isolation = Isolation::kMountsAndNetwork;
  return std::make_unique<Sandbox>(scratch_, exec_context_, isolation);
}

void JudgePool::Prepare(const std::vector<const faults::Image*>& samples, bool has_attributes) {
  if (!slots_.empty()) return;
  if (jobs_ > 1) isolation_ = Isolation::kMountsAndNetwork;
  Sandbox& first = *slots_.emplace_back(Slot{MakeSandbox(isolation_)}).sandbox;
  if (!first.error().empty()) {
    monitor_.tell(
        fmt::format("each state is copied whole, and judges run one at a time: {}", first.error()));
    jobs_ = 1;
    // It may have got half-way, into a namespace where it can do nothing.
    slots_[0].sandbox = MakeSandbox(isolation_ = Isolation::kNone);
  }
  // In the real directory, any process of the machine could look at the state for the judge.
  if (allows_shortcuts_) shortcuts_.Allow(allows_skips_ && isolation_ != Isolation::kNone);
  if (isolation_ == Isolation::kNone) return;
  size_t files = 0;
  uint64_t bytes = 0;
  for (const faults::Image* sample : samples) {
    files = std::max(files, sample->Files().size());
    bytes = std::max(bytes, sample->FileBytes());
  }
  const bool fits = bytes <= kMaxBytesInMemory && !has_attributes;
  layout_ = fits ? Layout::kCopyInMemory : Layout::kCopy;
  if (files <= kMaxFilesToCopy && bytes <= kMaxBytesToCopy) return;
  try {
    const Layout overlay = fits ? Layout::kOverlayInMemory : Layout::kOverlay;
    first.Start(overlay, {}, {faults::Command::Shell(":"), Seconds(60)});
    first.Finish(monitor_);
    layout_ = overlay;
  } catch (const std::runtime_error& error) {
    monitor_.tell(fmt::format("each state is copied whole: {}", error.what()));
  }
}

std::string JudgePool::layout() const {
  if (slots_.empty()) return "";
  return layout_ == Layout::kOverlay || layout_ == Layout::kOverlayInMemory ? "overlay" : "copy";
}

void JudgePool::LimitTime(Seconds time) {
  Drain();
  since_limit_ = {};
  limit_ = time;
  for (const uint64_t key : std::exchange(cut_short_, {})) results_.erase(key);
}

Seconds JudgePool::ample_time() const { return Seconds(1) + 3 * longest_success_; }

bool JudgePool::Start(Sandbox& sandbox, Layout layout, const faults::Image& image, Job job) {
  const Seconds allowed = std::max(limit_ - since_limit_.elapsed(), ample_time());
  const bool is_shortened = allowed < job.timeout;
  if (is_shortened) job.timeout = allowed;
  const Stopwatch watch;
  sandbox.Start(layout, image, job);
  tally_.AddTime(kLayingOut, watch.elapsed());
  return is_shortened;
}

JobResult JudgePool::Finish(Sandbox& sandbox) {
  const Stopwatch watch;
  JobResult result = sandbox.Finish(monitor_);
  tally_.AddTime(kJudging, watch.elapsed());
  ++tally_.judgings[result.is_warm ? kWarm : kCold];
  return result;
}

void JudgePool::Submit(uint64_t key, const faults::Image& image, const Job& job) {
  if (bytes_kept_ > kMaxBytesKept) {
    // Whatever needs its text again is run again.
    std::erase_if(results_, [&](const auto& known) {
      return !known.second.succeeded() || !known.second.errors.empty() ||
             outputs_.contains(known.second.output_hash);
    });
    outputs_.clear();
    bytes_kept_ = 0;
  }
  if (Knows(key)) return;
  const auto find_free = [&] {
    return std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.key; });
  };
  if (find_free() == slots_.end() && slots_.size() < jobs_) {
    std::unique_ptr<Sandbox> sandbox = MakeSandbox(isolation_);
    // The system may allow only so many namespaces.
    if (sandbox->error().empty()) {
      slots_.push_back({std::move(sandbox)});
    } else {
      jobs_ = slots_.size();
    }
  }
  while (find_free() == slots_.end()) Collect();
  Job planned = job;
  const auto has_result = [&](uint64_t judged) { return results_.contains(judged); };
  if (const std::optional<uint64_t> equal = shortcuts_.Plan(key, image, planned, has_result)) {
    ++tally_.judgings[kSkipped];
    results_[key] = JobResult(results_.at(*equal));
    return;
  }
  Slot& slot = *find_free();
  slot.is_shortened = Start(*slot.sandbox, layout_, image, planned);
  slot.key = key;
  slot.remembers_text = job.remembers_text || job.output_matters;
}

void JudgePool::Collect() {
  std::vector<pollfd> waits;
  waits.reserve(slots_.size());
  for (const Slot& slot : slots_)
    waits.push_back({slot.key ? slot.sandbox->descriptor() : -1, POLLIN, 0});
  const Stopwatch watch;
  do {
    monitor_.StopIfInterrupted();
  } while (poll(waits.data(), waits.size(), 100) <= 0);
  tally_.AddTime(kJudging, watch.elapsed());
  for (size_t i = 0; i < waits.size(); ++i) {
    if (waits[i].revents == 0) continue;
    Slot& slot = slots_[i];
    const uint64_t key = slot.key.value();
    const JobResult result = Finish(*slot.sandbox);
    if (result.timed_out && slot.is_shortened && !result.is_traced) cut_short_.insert(key);
    shortcuts_.OnResult(key, result);
    Remember(key, result, slot.remembers_text);
    slot.key.reset();
  }
}

void JudgePool::Remember(uint64_t key, const JobResult& result, bool remembers_text) {
  if (result.succeeded() && !result.is_traced)
    longest_success_ = std::max(longest_success_, result.time);
  const bool keeps_text = remembers_text || !result.succeeded();
  if (keeps_text && outputs_.try_emplace(result.output_hash, result.output).second)
    bytes_kept_ += result.output.size();
  results_[key] = {result.status,
                   result.timed_out,
                   result.time,
                   result.output_hash,
                   "",
                   keeps_text ? result.errors : "",
                   "",
                   result.stage};
  bytes_kept_ += results_[key].errors.size();
}

const JobResult& JudgePool::Await(uint64_t key) {
  while (std::ranges::count(slots_, key, &Slot::key) > 0) Collect();
  if (cut_short_.contains(key)) throw OutOfTime();
  return results_.at(key);
}

JobResult JudgePool::Run(uint64_t key, const faults::Image& image, const Job& job) {
  Submit(key, image, job);
  Await(key);
  if (const std::optional<Shortcuts::Audit> audit = shortcuts_.AuditFor(key))
    Audit(key, image, job, *audit);
  JobResult result = Await(key);
  if (const auto output = outputs_.find(result.output_hash); output != outputs_.end())
    result.output = output->second;
  return result;
}

void JudgePool::Audit(uint64_t key, const faults::Image& image, Job job,
                      const Shortcuts::Audit& audit) {
  if (audit.is_void) results_.erase(key);
  job.notes_looks = audit.looks != nullptr;
  const JobResult cold = RunOnce(image, job, false);
  const bool looks_differ =
      audit.looks &&
      (!cold.gap_in_looks.empty() || faults::ImageView(image).Joined(cold.looks) != *audit.looks);
  job.notes_looks = false;
  if (looks_differ) {
    constexpr const char* kWhy = "it has looked at different things in two runs on equal files";
    Forget(shortcuts_.StopSkipping(kWhy));
    if (shortcuts_.skips_used() > 1)
      throw UnreliableJudge(
          fmt::format("the search started anew, and ran the judge on every state: {}", kWhy), true);
    return Remember(key, RunOnce(image, job, false), job.remembers_text || job.output_matters);
  }
  if (!audit.is_void) return RequireAgreement(key, cold, image, job);
  Remember(key, cold, job.remembers_text || job.output_matters);
}

void JudgePool::Forget(const std::vector<uint64_t>& keys) {
  for (const uint64_t key : keys) results_.erase(key);
}

JobResult JudgePool::RunOnce(const faults::Image& image, const Job& job, bool on_plain_copy) {
  Prepare({&image});
  Drain();
  const bool apart = on_plain_copy && isolation_ == Isolation::kMountsAndNetwork;
  if (apart && !plain_sandbox_) plain_sandbox_ = MakeSandbox(Isolation::kMounts);
  Sandbox& sandbox = apart ? *plain_sandbox_ : *slots_.at(0).sandbox;
  const bool is_shortened = Start(sandbox, on_plain_copy ? Layout::kCopy : layout_, image, job);
  JobResult result = Finish(sandbox);
  if (result.timed_out && is_shortened) throw OutOfTime();
  return result;
}

faults::Image JudgePool::FilesAfter(const faults::Image& image, const Job& job,
                                    faults::BlockStore& store) {
  Drain();
  const faults::Descriptor directory = faults::ResetDirectory(exec_context_.directory);
  faults::Mirror(directory.get()).Materialize(image);
  RunInPlace(job, scratch_, exec_context_, monitor_);
  std::map<faults::FileId, faults::Inode> inodes;
  return faults::ReadDirectory(directory.get(), store, inodes);
}

bool JudgePool::Knows(uint64_t key) const {
  return results_.contains(key) || std::ranges::count(slots_, key, &Slot::key) > 0;
}

void JudgePool::Drain() {
  while (std::ranges::any_of(slots_, [](const Slot& slot) { return slot.key.has_value(); }))
    Collect();
}

bool JudgePool::IsDisturbedByHaste(const faults::Image& image, const Job& job) {
  if (careful_ || (jobs_ == 1 && layout_ == Layout::kCopy)) return false;
  const JobResult alone = RunOnce(image, job, true);
  faults::Random keys(image.Hash());
  int rounds = 0;
  int disturbed = 0;
  for (const Stopwatch watch;
       rounds < kMinRounds || (rounds < kMaxRounds && watch.elapsed() < kTimeForRounds); ++rounds) {
    for (int count = 0; count < kRunsAlonePerRound; ++count) {
      if (Disagreement(alone, RunOnce(image, job, true), job) != nullptr) return false;
    }
    std::vector<uint64_t> side_by_side(jobs_);
    for (uint64_t& key : side_by_side) Submit(key = keys.Next(), image, job);
    const auto differs = [&](uint64_t key) {
      return Disagreement(alone, Run(key, image, job), job) != nullptr;
    };
    disturbed += std::ranges::any_of(side_by_side, differs) ? 1 : 0;
  }
  return 2 * disturbed >= rounds;
}

void JudgePool::BecomeCareful() {
  if (slots_.empty()) return;
  careful_ = true;
  Drain();
  shortcuts_.StopAll();
  results_.clear();
  slots_.resize(jobs_ = 1);
  layout_ = Layout::kCopy;
  if (isolation_ == Isolation::kMountsAndNetwork)
    slots_[0].sandbox = MakeSandbox(isolation_ = Isolation::kMounts);
}

}  // namespace unplug::fuzz
