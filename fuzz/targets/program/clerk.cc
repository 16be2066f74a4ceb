#include "fuzz/targets/program/clerk.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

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
const char* Disagreement(const Outcome& one, const Outcome& other, const Job& job) {
  if (one.succeeded() != other.succeeded()) return "succeeded once and failed once";
  if (job.output_matters && one.succeeded() && one.output_hash != other.output_hash)
    return "printed two different things";
  return nullptr;
}

}  // namespace

void RequireAgreement(const Outcome& one, const Outcome& other, const faults::Image& image,
                      const Job& job) {
  if (const char* words = Disagreement(one, other, job)) throw Inconsistency(words, image, job);
}

std::unique_ptr<Stage> Clerk::MakeStage(Isolation isolation) const {
  return std::make_unique<Stage>(scratch_, workplace_, isolation);
}

void Clerk::Prepare(const std::vector<const faults::Image*>& samples, bool has_attributes) {
  if (!seats_.empty()) return;
  if (jobs_ > 1) isolation_ = Isolation::kMountsAndNetwork;
  Stage& first = *seats_.emplace_back(Seat{MakeStage(isolation_)}).stage;
  if (!first.obstacle().empty()) {
    monitor_.tell(fmt::format("each state is copied whole, and judges run one at a time: {}",
                              first.obstacle()));
    jobs_ = 1;
    // It may have got half-way, into a namespace where it can do nothing.
    seats_[0].stage = MakeStage(isolation_ = Isolation::kNone);
    return;
  }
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

std::string Clerk::layout() const {
  if (seats_.empty()) return "";
  return layout_ == Layout::kOverlay || layout_ == Layout::kOverlayInMemory ? "overlay" : "copy";
}

void Clerk::LimitTime(Seconds time) {
  Drain();
  since_limit_ = {};
  limit_ = time;
  for (const uint64_t key : std::exchange(cut_short_, {})) outcomes_.erase(key);
}

Seconds Clerk::ample_time() const { return Seconds(1) + 3 * longest_success_; }

bool Clerk::Start(Stage& stage, Layout layout, const faults::Image& image, Job job) {
  const Seconds allowed = std::max(limit_ - since_limit_.elapsed(), ample_time());
  const bool is_shortened = allowed < job.timeout;
  if (is_shortened) job.timeout = allowed;
  stage.Start(layout, image, job);
  return is_shortened;
}

void Clerk::Submit(uint64_t key, const faults::Image& image, const Job& job) {
  if (bytes_kept_ > kMaxBytesKept) {
    // Whatever needs its text again is run again.
    std::erase_if(outcomes_, [&](const auto& known) {
      return !known.second.succeeded() || !known.second.errors.empty() ||
             outputs_.contains(known.second.output_hash);
    });
    outputs_.clear();
    bytes_kept_ = 0;
  }
  if (Knows(key)) return;
  const auto find_free = [&] {
    return std::ranges::find_if(seats_, [](const Seat& seat) { return !seat.key; });
  };
  if (find_free() == seats_.end() && seats_.size() < jobs_) {
    std::unique_ptr<Stage> stage = MakeStage(isolation_);
    // The system may allow only so many namespaces.
    if (stage->obstacle().empty()) {
      seats_.push_back({std::move(stage)});
    } else {
      jobs_ = seats_.size();
    }
  }
  while (find_free() == seats_.end()) Collect();
  Seat& seat = *find_free();
  seat.is_shortened = Start(*seat.stage, layout_, image, job);
  seat.key = key;
  seat.remembers_text = job.remembers_text || job.output_matters;
}

void Clerk::Collect() {
  std::vector<pollfd> waits;
  waits.reserve(seats_.size());
  for (const Seat& seat : seats_)
    waits.push_back({seat.key ? seat.stage->descriptor() : -1, POLLIN, 0});
  do {
    monitor_.StopIfInterrupted();
  } while (poll(waits.data(), waits.size(), 100) <= 0);
  for (size_t i = 0; i < waits.size(); ++i) {
    if (waits[i].revents == 0) continue;
    Remember(seats_[i], seats_[i].stage->Finish(monitor_));
    seats_[i].key.reset();
  }
}

void Clerk::Remember(const Seat& seat, Outcome outcome) {
  const uint64_t key = seat.key.value();
  if (outcome.timed_out && seat.is_shortened) cut_short_.insert(key);
  if (outcome.succeeded()) longest_success_ = std::max(longest_success_, outcome.time);
  const bool keeps_text = seat.remembers_text || !outcome.succeeded();
  if (keeps_text && outputs_.try_emplace(outcome.output_hash, outcome.output).second)
    bytes_kept_ += outcome.output.size();
  outcomes_[key] = {outcome.status,
                    outcome.timed_out,
                    outcome.time,
                    outcome.output_hash,
                    "",
                    keeps_text ? outcome.errors : ""};
  bytes_kept_ += outcomes_[key].errors.size();
}

const Outcome& Clerk::Await(uint64_t key) {
  while (std::ranges::count(seats_, key, &Seat::key) > 0) Collect();
  if (cut_short_.contains(key)) throw OutOfTime();
  return outcomes_.at(key);
}

Outcome Clerk::Run(uint64_t key, const faults::Image& image, const Job& job) {
  Submit(key, image, job);
  Outcome outcome = Await(key);
  if (const auto output = outputs_.find(outcome.output_hash); output != outputs_.end())
    outcome.output = output->second;
  return outcome;
}

Outcome Clerk::RunOnce(const faults::Image& image, const Job& job, bool on_plain_copy) {
  Prepare({&image});
  Drain();
  const bool apart = on_plain_copy && isolation_ == Isolation::kMountsAndNetwork;
  if (apart && !plain_stage_) plain_stage_ = MakeStage(Isolation::kMounts);
  Stage& stage = apart ? *plain_stage_ : *seats_.at(0).stage;
  const bool is_shortened = Start(stage, on_plain_copy ? Layout::kCopy : layout_, image, job);
  Outcome outcome = stage.Finish(monitor_);
  if (outcome.timed_out && is_shortened) throw OutOfTime();
  return outcome;
}

bool Clerk::Knows(uint64_t key) const {
  return outcomes_.contains(key) || std::ranges::count(seats_, key, &Seat::key) > 0;
}

void Clerk::Drain() {
  while (std::ranges::any_of(seats_, [](const Seat& seat) { return seat.key.has_value(); }))
    Collect();
}

bool Clerk::BecomeCarefulAfter(const Inconsistency& inconsistency) {
  if (careful_ || (jobs_ == 1 && layout_ == Layout::kCopy)) return false;
  const faults::Image& image = inconsistency.image;
  const Job& job = inconsistency.job;
  const Outcome alone = RunOnce(image, job, true);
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
  if (2 * disturbed < rounds) return false;
  BecomeCareful();
  return true;
}

void Clerk::BecomeCareful() {
  if (seats_.empty()) return;
  careful_ = true;
  Drain();
  outcomes_.clear();
  seats_.resize(jobs_ = 1);
  layout_ = Layout::kCopy;
  if (isolation_ == Isolation::kMountsAndNetwork)
    seats_[0].stage = MakeStage(isolation_ = Isolation::kMounts);
}

}  // namespace unplug::fuzz
