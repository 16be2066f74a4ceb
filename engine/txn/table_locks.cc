#include "engine/txn/table_locks.h"

#include <algorithm>

#include "engine/env/error.h"

namespace unplug::engine {
namespace {

constexpr std::array kModes = {TableLockMode::kShared, TableLockMode::kVacuum,
                               TableLockMode::kExclusive};

bool Conflict(TableLockMode a, TableLockMode b) {
  return a == TableLockMode::kExclusive || b == TableLockMode::kExclusive ||
         (a == TableLockMode::kVacuum && b == TableLockMode::kVacuum);
}

}  // namespace

uint64_t TableLocks::Count() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  uint64_t count = 0;
  for (const auto& [name, queue] : queues_.read()) count += queue.holders.size();
  return count;
}

bool TableLocks::HoldersAdmit(const Owner& owner) {
  const auto [queue, request] = *owner.wanted_;
  std::array<uint32_t, 3> others = queue->second.held;
  if (const auto own = owner.held_.find(queue->first); own != owner.held_.end()) {
    --others[Raw(own->second.place->mode)];
  }
  const TableLockMode wanted = request->mode;
  return std::ranges::none_of(
      kModes, [&](TableLockMode mode) { return others[Raw(mode)] > 0 && Conflict(mode, wanted); });
}

std::vector<TableLocks::Owner*> TableLocks::Blockers(const Owner& owner) {
  const auto [queue, request] = *owner.wanted_;
  std::vector<Owner*> blockers;
  for (const Request& holder : queue->second.holders) {
    if (holder.owner != &owner && Conflict(holder.mode, request->mode))
      blockers.push_back(holder.owner);
  }
  if (owner.held_.contains(queue->first)) return blockers;
  for (auto ahead = queue->second.waiters.begin(); ahead != request; ++ahead) {
    if (Conflict(ahead->mode, request->mode)) blockers.push_back(ahead->owner);
  }
  return blockers;
}

bool TableLocks::ClosesCycle(const Owner& owner) {
  // Nobody waits for the last in a queue who holds nothing.
  if (owner.held_.empty()) return false;
  std::vector<Owner*> reached = Blockers(owner);
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i] == &owner) return true;
    if (!reached[i]->wanted_) continue;
    for (Owner* next : Blockers(*reached[i])) {
      if (std::ranges::count(reached, next) == 0) reached.push_back(next);
    }
  }
  return false;
}

void TableLocks::Enqueue(Owner& owner, const std::string& table, TableLockMode mode) {
  const QueuePlace queue = queues_.write().try_emplace(table).first;
  std::list<Request>& waiters = queue->second.waiters;
  // A holder goes ahead of the waiters, who may well be waiting for it.
  const auto before = owner.held_.contains(table) ? waiters.begin() : waiters.end();
  const auto place = waiters.insert(before, {&owner, mode});
  owner.wanted_ = {queue, place};
  const auto in_the_way = [&](const Request& ahead) { return Conflict(ahead.mode, mode); };
  if (HoldersAdmit(owner) && std::none_of(waiters.begin(), place, in_the_way)) Grant(owner);
}

void TableLocks::Grant(Owner& owner) {
  const Link link = *std::exchange(owner.wanted_, std::nullopt);
  Queue& queue = link.queue->second;
  queue.holders.splice(queue.holders.end(), queue.waiters, link.place);
  ++queue.held[Raw(link.place->mode)];
  const auto [held, is_new] = owner.held_.try_emplace(link.queue->first, link);
  if (is_new) return;
  --queue.held[Raw(held->second.place->mode)];
  queue.holders.erase(std::exchange(held->second, link).place);
}

void TableLocks::Withdraw(Owner& owner) {
  ENGINE_ASSERT(latch_.IsHeld(LatchMode::kExclusive));
  const Link link = *std::exchange(owner.wanted_, std::nullopt);
  link.queue->second.waiters.erase(link.place);
  Serve(link.queue);
}

void TableLocks::Serve(QueuePlace queue) {
  std::list<Request>& waiters = queue->second.waiters;
  std::optional<TableLockMode> strongest_ahead;
  for (auto next = waiters.begin(); next != waiters.end();) {
    const Request request = *next++;
    const bool is_holder = request.owner->held_.contains(queue->first);
    if ((is_holder || !strongest_ahead || !Conflict(*strongest_ahead, request.mode)) &&
        HoldersAdmit(*request.owner)) {
      Grant(*request.owner);
      request.owner->Wake();
    } else if (!is_holder && strongest_ahead == TableLockMode::kExclusive) {
      break;
    } else {
      strongest_ahead = std::max(strongest_ahead.value_or(request.mode), request.mode);
    }
  }
  if (waiters.empty() && queue->second.holders.empty()) queues_.write().erase(queue);
}

bool TableLocks::Owner::Holds(const std::string& table, TableLockMode mode) const {
  const auto found = held_.find(table);
  return found != held_.end() && found->second.place->mode >= mode;
}

void TableLocks::Owner::Acquire(const std::string& table, TableLockMode mode,
                                const std::atomic<bool>* cancelled) {
  if (Holds(table, mode)) return;
  Env& env = locks_.env_;
  LatchGuard guard(locks_.latch_);
  locks_.Enqueue(*this, table, mode);
  env.Report({.kind = EventKind::kTableLockWanted, .count = Raw(mode), .bytes = AsBytes(table)});
  if (wanted_ && ClosesCycle(*this)) {
    env.Report({.kind = EventKind::kDeadlock});
    env.Hit(Probe::kTableLockCycle);
    locks_.Withdraw(*this);
    throw Error(ErrorCode::kDeadlock,
                "deadlock detected while waiting for table \"{}\"; retry the transaction", table);
  }
  while (wanted_) {
    const uint32_t epoch = woken_.epoch();
    if (cancelled != nullptr && *cancelled) {
      env.Hit(Probe::kWaiterLeavesQueue);
      locks_.Withdraw(*this);
      throw Cancellation();
    }
    env.Hit(Probe::kTableLockWait);
    guard.Release();
    const Statistics::Wait wait(env.statistics(), WaitEvent::kTableLock);
    woken_.Wait(epoch);
    guard = LatchGuard(locks_.latch_);
  }
  env.Report({.kind = EventKind::kTableLocked, .count = Raw(mode), .bytes = AsBytes(table)});
}

bool TableLocks::Owner::TryAcquire(const std::string& table, TableLockMode mode) {
  if (Holds(table, mode)) return true;
  const LatchGuard guard(locks_.latch_);
  locks_.Enqueue(*this, table, mode);
  if (wanted_) {
    locks_.Withdraw(*this);
    return false;
  }
  locks_.env_.Report(
      {.kind = EventKind::kTableLocked, .count = Raw(mode), .bytes = AsBytes(table)});
  return true;
}

void TableLocks::Owner::ReleaseAll() {
  if (held_.empty() && !wanted_) return;
  const LatchGuard guard(locks_.latch_);
  if (wanted_) locks_.Withdraw(*this);
  for (const auto& [table, link] : held_) {
    --link.queue->second.held[Raw(link.place->mode)];
    link.queue->second.holders.erase(link.place);
    locks_.Serve(link.queue);
  }
  locks_.env_.Report({.kind = EventKind::kTableLocksReleased});
  held_.clear();
}

}  // namespace unplug::engine
