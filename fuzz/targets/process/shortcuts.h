// The two ways in which a pool spares its judge work, and the checks that they change no result.
//
// A state is skipped if it equals a judged one in all that the judge looked at. A slow judge starts
// warm, from a copy of itself just before its first touch of a state.
#pragma once

#include <array>
#include <functional>
#include <unordered_map>

#include "fuzz/targets/process/equal_states.h"
#include "fuzz/targets/process/job.h"

namespace unplug::fuzz {

// Only decides: the pool runs the jobs. Keys are the pool's.
class Shortcuts {
 public:
  // Why a result is to be compared with that of a cold run.
  struct Audit {
    // The tracing may have caused it, so it counts for nothing.
    bool is_void = false;
    std::shared_ptr<const faults::Looks> looks;  // that a cold run must have, if it was skipped
  };

  // Both are off to begin with. The monitor outlives this object.
  explicit Shortcuts(const Monitor& monitor) : monitor_(monitor) {}

  void Allow(bool skips) {
    starts_warm_ = true;
    skips_ = skips;
  }
  // Returns the keys whose results rest on a shortcut, and so must be forgotten.
  std::vector<uint64_t> StopAll();
  // Does the same for skipping alone, and tells the user why.
  std::vector<uint64_t> StopSkipping(const std::string& why);

  // Returns the key of a judged state that can stand for this one. If there is none, it says in the
  // job how that is to run.
  std::optional<uint64_t> Plan(uint64_t key, const faults::Image& image, Job& job,
                               const std::function<bool(uint64_t key)>& has_result);
  // Takes the result of a job that has run as planned.
  void OnResult(uint64_t key, const JobResult& result);
  // Is told that a result is about to be used. Returns the audit that it needs first, if any.
  std::optional<Audit> AuditFor(uint64_t key);

  // Whether the key's result came from a skip, a warm start or a traced run.
  bool Affects(uint64_t key) const { return affected_.contains(key); }
  // How many results of skipped states have been used so far.
  uint64_t skips_used() const { return used_[0]; }

 private:
  enum class Way : uint8_t { kSkipped, kWarm, kTraced, kVoid };
  struct Affected {
    Way way{};
    std::shared_ptr<const faults::Looks> looks;
    bool is_used = false;
  };
  struct Noting {
    uint64_t job = 0;
    faults::Image image;
  };

  const Monitor& monitor_;
  bool starts_warm_ = false;
  bool skips_ = false;
  bool has_told_why_cold_ = false;
  EqualStates equal_;
  std::unordered_map<uint64_t, Noting> noting_;  // the jobs under way that note their looks
  std::unordered_map<uint64_t, Affected> affected_;
  uint64_t runs_ = 0;
  uint64_t runs_noted_ = 0;
  uint64_t skipped_ = 0;
  std::array<uint64_t, 2> used_{};  // the results of the first two ways
};

}  // namespace unplug::fuzz
