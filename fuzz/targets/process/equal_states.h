// Finds a judged state that equals a new one in all that its judge has looked at.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "faults/model/looks.h"

namespace unplug::fuzz {

// A `job` is a number for all that a judge gets beside the state, such as the promises.
class EqualStates {
 public:
  struct Match {
    std::optional<uint64_t> judged;              // the key of such a state
    std::shared_ptr<const faults::Looks> looks;  // and what was looked at in it
    // There is none, but an earlier state is likely to have been one. So it would pay to note what
    // the judge looks at in this state.
    bool has_twin = false;
  };

  Match Find(uint64_t job, const faults::Image& image);
  // Takes what the judge has looked at in the state with this key.
  void Add(uint64_t job, const faults::Image& image, const faults::Looks& looks, uint64_t key);

 private:
  // The states in which the judge has looked at the same things.
  struct Pattern {
    std::shared_ptr<const faults::Looks> looks;
    std::unordered_map<uint64_t, uint64_t> judged;  // their keys, by the job and what was seen
    std::unordered_set<uint64_t> unjudged;          // what it would have seen in other states
  };

  std::list<Pattern> patterns_;  // the latest used first
};

}  // namespace unplug::fuzz
