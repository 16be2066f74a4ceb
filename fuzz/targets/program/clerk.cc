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
constexpr size_t kBytesKeptThen = 200;

}  // namespace

void Clerk::Prepare(const std::vector<const faults::Image*>& samples) {
  if (!seats_.empty()) return;
  Stage& first =
      *seats_.emplace_back(Seat{std::make_unique<Stage>(scratch_, workplace_, true)}).stage;
  if (!first.obstacle().empty()) {
    monitor_.tell(fmt::format("each state is copied whole, and judges run one at a time: {}",
                              first.obstacle()));
    jobs_ = 1;
    // It may have got half-way, into a namespace where it can do nothing.
    seats_[0].stage = std::make_unique<Stage>(scratch_, workplace_, false);
    return;
  }
  size_t files = 0;
  uint64_t bytes = 0;
  for (const faults::Image* sample : samples) {
    files = std::max(files, sample->Files().size());
    bytes = std::max(bytes, sample->FileBytes());
  }
  const bool fits = bytes <= kMaxBytesInMemory;
  if (files <= kMaxFilesToCopy && bytes <= kMaxBytesToCopy) {
    layout_ = Layout::kCopyInMemory;
    return;
  }
  try {
    layout_ = fits ? Layout::kOverlayInMemory : Layout::kOverlay;
    first.Start(layout_, {}, {faults::Command::Shell(":"), Seconds(60)});
    first.Finish(monitor_);
  } catch (const std::runtime_error& error) {
    monitor_.tell(fmt::format("each state is copied whole: {}", error.what()));
    layout_ = fits ? Layout::kCopyInMemory : Layout::kCopy;
  }
}

std::string Clerk::layout() const {
  if (seats_.empty()) return "";
  return layout_ == Layout::kOverlay || layout_ == Layout::kOverlayInMemory ? "overlay" : "copy";
}

void Clerk::Submit(uint64_t key, const faults::Image& image, const Job& job) {
  const bool again = rechecked_ && rechecked_->insert(key).second;
  if (!again && Knows(key)) return;
  const auto find_free = [&] {
    return std::ranges::find_if(seats_, [](const Seat& seat) { return !seat.key; });
  };
  if (find_free() == seats_.end() && seats_.size() < jobs_) {
    auto stage = std::make_unique<Stage>(scratch_, workplace_, true);
    // The system may allow only so many namespaces.
    if (stage->obstacle().empty()) {
      seats_.push_back({std::move(stage)});
    } else {
      jobs_ = seats_.size();
    }
  }
  while (find_free() == seats_.end()) Collect();
  Seat& seat = *find_free();
  seat.stage->Start(layout_, image, job);
  seat.key = key;
  seat.output_matters = job.output_matters;
  if (again) Drain();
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
    const uint64_t key = std::exchange(seats_[i].key, std::nullopt).value();
    Remember(key, seats_[i].stage->Finish(monitor_), seats_[i].output_matters);
  }
}

void Clerk::Remember(uint64_t key, Outcome outcome, bool output_matters) {
  if (const auto before = outcomes_.find(key); before != outcomes_.end()) {
    if (before->second.succeeded() != outcome.succeeded())
      throw Inconsistency("succeeded once and failed once");
    if (output_matters && outcome.succeeded() && before->second.output_hash != outcome.output_hash)
      throw Inconsistency("printed two different things");
  }
  if (outcome.succeeded()) outcome.errors.clear();
  if (bytes_kept_ > kMaxBytesKept) {
    outcome.output.resize(std::min(outcome.output.size(), kBytesKeptThen));
    outcome.errors.erase(0,
                         outcome.errors.size() - std::min(outcome.errors.size(), kBytesKeptThen));
  }
  if ((output_matters || !outcome.succeeded()) &&
      outputs_.try_emplace(outcome.output_hash, outcome.output).second)
    bytes_kept_ += outcome.output.size();
  bytes_kept_ += outcome.errors.size();
  outcomes_[key] = {outcome.status, outcome.timed_out, outcome.time, outcome.output_hash, "",
                    outcome.errors};
}

Outcome Clerk::Await(uint64_t key) {
  while (!outcomes_.contains(key)) Collect();
  Outcome outcome = outcomes_.at(key);
  if (const auto output = outputs_.find(outcome.output_hash); output != outputs_.end())
    outcome.output = output->second;
  return outcome;
}

Outcome Clerk::Run(uint64_t key, const faults::Image& image, const Job& job) {
  Submit(key, image, job);
  return Await(key);
}

Outcome Clerk::RunOnce(const faults::Image& image, const Job& job, bool on_plain_copy) {
  Prepare({&image});
  Stage& stage = *seats_.at(0).stage;
  stage.Start(on_plain_copy ? Layout::kCopy : layout_, image, job);
  return stage.Finish(monitor_);
}

bool Clerk::Knows(uint64_t key) const {
  return outcomes_.contains(key) || std::ranges::count(seats_, key, &Seat::key) > 0;
}

bool Clerk::Printed(uint64_t key, uint64_t output_hash) {
  while (!outcomes_.contains(key)) Collect();
  return outcomes_.at(key).succeeded() && outcomes_.at(key).output_hash == output_hash;
}

void Clerk::Drain() {
  while (std::ranges::any_of(seats_, [](const Seat& seat) { return seat.key.has_value(); }))
    Collect();
}

void Clerk::Recheck(const std::function<void()>& work, bool on_plain_copy) {
  Drain();
  const Layout usual = std::exchange(layout_, on_plain_copy ? Layout::kCopy : layout_);
  rechecked_.emplace();
  work();
  rechecked_.reset();
  layout_ = usual;
}

bool Clerk::BecomeCareful() {
  if (seats_.empty() || std::exchange(careful_, true)) return false;
  rechecked_.reset();
  Drain();
  outcomes_.clear();
  seats_.resize(jobs_ = 1);
  layout_ = Layout::kCopy;
  return true;
}

}  // namespace unplug::fuzz
