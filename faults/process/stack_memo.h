// Recognises a stack that has been unwound before, for the price of one read of it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "faults/model/origin.h"
#include "faults/process/tracee.h"

namespace unplug::faults {

// Of one task. Two stacks are taken for the same if the task stands at the same instruction, with
// the same top of its stack, and all return addresses lie where they did.
class StackMemo {
 public:
  struct Top {
    friend auto operator<=>(const Top&, const Top&) = default;

    uint64_t instruction = 0;
    uint64_t address = 0;
  };

  // The task is in a ptrace stop.
  static Top TopOf(pid_t task);

  std::optional<StackId> Find(const Tracee& tracee, Top top);
  // `returns` are the stack's return addresses, and `end` is where its last frame begins.
  void Add(const Tracee& tracee, Top top, uint64_t end, std::span<const uint64_t> returns,
           StackId id);

 private:
  struct Known {
    StackId id{};
    std::map<size_t, uint64_t> returns;  // by their distance from the top, in words
  };

  // Fills `words_` with so many from the top on.
  void Read(const Tracee& tracee, Top top, size_t count);

  std::map<Top, std::vector<Known>> known_;
  std::vector<uint64_t> words_;
};

}  // namespace unplug::faults
