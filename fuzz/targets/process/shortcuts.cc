#include "fuzz/targets/process/shortcuts.h"

#include <bit>

namespace unplug::fuzz {
namespace {

// Tracing slows a judge, so it must earn its keep: it gets so many runs for nothing, more for each
// state that it has saved, and one in so many of the others.
constexpr uint64_t kFirstRunsNoted = 16;
constexpr uint64_t kRunsNotedPerSkip = 2;
constexpr uint64_t kRunsPerRunNoted = 32;
// The first results of each way are audited, and then ever fewer, down to one in so many.
constexpr uint64_t kFirstAudits = 2;
constexpr uint64_t kMostResultsPerAudit = 256;

uint64_t DigestOf(Job job) {
  job.timeout = {};
  return faults::Mix(faults::Hash(EncodeJob({}, job)),
                     (job.output_matters ? 1 : 0) + (job.remembers_text ? 2 : 0));
}

bool IsPowerOfFour(uint64_t number) {
  return number > 1 && std::has_single_bit(number) && std::countr_zero(number) % 2 == 0;
}

}  // namespace

std::vector<uint64_t> Shortcuts::StopAll() {
  starts_warm_ = skips_ = false;
  std::vector<uint64_t> keys;
  for (const auto& [key, affected] : std::exchange(affected_, {})) keys.push_back(key);
  return keys;
}

std::vector<uint64_t> Shortcuts::StopSkipping(const std::string& why) {
  if (std::exchange(skips_, false)) monitor_.tell("the judge runs on every state: " + why);
  std::vector<uint64_t> keys;
  for (const auto& [key, affected] : affected_) {
    if (affected.way == Way::kSkipped) keys.push_back(key);
  }
  for (const uint64_t key : keys) affected_.erase(key);
  return keys;
}

std::optional<uint64_t> Shortcuts::Plan(uint64_t key, const faults::Image& image, Job& job,
                                        const std::function<bool(uint64_t)>& has_result) {
  affected_.erase(key);
  if (skips_) {
    const uint64_t digest = DigestOf(job);
    const EqualStates::Match match = equal_.Find(digest, image);
    if (match.judged && has_result(*match.judged)) {
      ++skipped_;
      affected_[key] = {Way::kSkipped, match.looks};
      return match.judged;
    }
    ++runs_;
    // A judge looks at other things as the states change, so now and then it is watched anyway.
    job.notes_looks =
        IsPowerOfFour(runs_) ||
        (match.has_twin &&
         runs_noted_ < kFirstRunsNoted + kRunsNotedPerSkip * skipped_ + runs_ / kRunsPerRunNoted);
    if (job.notes_looks) {
      ++runs_noted_;
      noting_[key] = {digest, image};
    }
  }
  job.may_start_warm = starts_warm_;
  return std::nullopt;
}

void Shortcuts::OnResult(uint64_t key, const JobResult& result) {
  if (!result.why_cold.empty() && !std::exchange(has_told_why_cold_, true))
    monitor_.tell("the judge starts cold for each state: " + result.why_cold);
  // A program that traces others, as a debugger does, fails if it is traced itself.
  const bool is_void = result.is_traced &&
                       (result.timed_out || (!result.succeeded() && !result.gap_in_looks.empty()));
  if (result.is_warm || result.is_traced)
    affected_[key] = {is_void ? Way::kVoid : result.is_warm ? Way::kWarm : Way::kTraced};
  const auto noting = noting_.extract(key);
  if (!noting || !skips_ || result.timed_out) return;
  if (result.gap_in_looks.empty())
    return equal_.Add(noting.mapped().job, noting.mapped().image, result.looks, key);
  // The states that were skipped so far stand on runs with no gap.
  skips_ = false;
  monitor_.tell("the judge runs on every state: " + result.gap_in_looks);
}

std::optional<Shortcuts::Audit> Shortcuts::AuditFor(uint64_t key) {
  const auto found = affected_.find(key);
  if (found == affected_.end() || std::exchange(found->second.is_used, true)) return std::nullopt;
  const Affected& affected = found->second;
  if (affected.way == Way::kTraced) return std::nullopt;
  if (affected.way == Way::kVoid) {
    affected_.erase(found);
    return Audit{.is_void = true};
  }
  const uint64_t count = ++used_.at(static_cast<size_t>(affected.way));
  const bool is_drawn =
      count <= kFirstAudits ||
      faults::Random(faults::Mix(key, count)).OneIn(std::min(count, kMostResultsPerAudit));
  return is_drawn ? std::optional(Audit{.looks = affected.looks}) : std::nullopt;
}

}  // namespace unplug::fuzz
