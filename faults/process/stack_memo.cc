#include "faults/process/stack_memo.h"

#include <sys/ptrace.h>

#include <algorithm>

namespace unplug::faults {
namespace {

constexpr uint64_t kMostStackBytes = uint64_t{128} << 10;
constexpr size_t kMostStacksOfATop = 32;

}  // namespace

StackMemo::Top StackMemo::TopOf(pid_t task) {
  __ptrace_syscall_info info{};
  ptrace(PTRACE_GET_SYSCALL_INFO, task, sizeof(info), &info);
  return {info.instruction_pointer, info.stack_pointer};
}

void StackMemo::Read(const Tracee& tracee, Top top, size_t count) {
  words_.resize(count);
  const MutableBytes bytes(reinterpret_cast<uint8_t*>(words_.data()), count * sizeof(uint64_t));
  std::ranges::fill(bytes.subspan(tracee.Read(top.address, bytes)), 0);
}

std::optional<StackId> StackMemo::Find(const Tracee& tracee, Top top) {
  const auto stacks = known_.find(top);
  if (stacks == known_.end()) return std::nullopt;
  size_t count = 0;
  for (const Known& known : stacks->second)
    count = std::max(count, known.returns.rbegin()->first + 1);
  Read(tracee, top, count);
  for (const Known& known : stacks->second) {
    if (std::ranges::all_of(known.returns,
                            [&](const auto& word) { return words_[word.first] == word.second; }))
      return known.id;
  }
  return std::nullopt;
}

void StackMemo::Add(const Tracee& tracee, Top top, uint64_t end, std::span<const uint64_t> returns,
                    StackId id) {
  if (returns.empty() || end - top.address > kMostStackBytes) return;
  Read(tracee, top, (end - top.address) / sizeof(uint64_t));
  // One that is in a register cannot be recognised.
  if (!std::ranges::all_of(
          returns, [&](uint64_t address) { return std::ranges::count(words_, address) > 0; }))
    return;
  Known known{id};
  for (size_t index = 0; index < words_.size(); ++index) {
    if (std::ranges::count(returns, words_[index]) > 0) known.returns[index] = words_[index];
  }
  std::vector<Known>& stacks = known_[top];
  if (stacks.size() == kMostStacksOfATop) stacks.erase(stacks.begin());
  stacks.push_back(std::move(known));
}

}  // namespace unplug::faults
