#include "engine/txn/table_locks.h"

#include <algorithm>

#include "engine/env/error.h"

namespace unplug::engine {
namespace {

bool Conflict(TableLockMode a, TableLockMode b) {
  return a == TableLockMode::kExclusive || b == TableLockMode::kExclusive ||
         (a == TableLockMode::kVacuum && b == TableLockMode::kVacuum);
}

}  // namespace

std::vector<TableLocks::Owner*> TableLocks::Blockers(const Owner& owner) {
  const std::string& table = owner.wanted_table_;
  const Queue& queue = queues_.read().at(table);
  std::vector<Owner*> blockers;
  for (Owner* holder : queue.holders) {
    if (holder != &owner && Conflict(holder->held_.at(table), owner.wanted_mode_))
      blockers.push_back(holder);
  }
  // A holder goes ahead of the waiters, who may well be waiting for it.
  if (owner.held_.contains(table)) return blockers;
  for (Owner* waiter : queue.waiters) {
    if (waiter == &owner) break;
    if (Conflict(waiter->wanted_mode_, owner.wanted_mode_)) blockers.push_back(waiter);
  }
  return blockers;
}

bool TableLocks::ClosesCycle(const Owner& owner) {
  std::vector<Owner*> reached = Blockers(owner);
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i] == &owner) return true;
    if (!reached[i]->waiting_) continue;
    for (Owner* next : Blockers(*reached[i])) {
      if (std::ranges::count(reached, next) == 0) reached.push_back(next);
    }
  }
  return false;
}

void TableLocks::Enqueue(Owner& owner, const std::string& table, TableLockMode mode) {
  owner.wanted_table_ = table;
  owner.wanted_mode_ = mode;
  queues_.write()[table].waiters.push_back(&owner);
  owner.waiting_ = true;
}

void TableLocks::Dequeue(Owner& owner) {
  Queue& queue = queues_.write().at(owner.wanted_table_);
  std::erase(queue.waiters, &owner);
  owner.waiting_ = false;
  if (!queue.waiters.empty()) {
    changed_.Notify();
  } else if (queue.holders.empty()) {
    queues_.write().erase(owner.wanted_table_);
  }
}

void TableLocks::Grant(Owner& owner) {
  if (owner.held_.insert_or_assign(owner.wanted_table_, owner.wanted_mode_).second) {
    queues_.write().at(owner.wanted_table_).holders.push_back(&owner);
    env_.Report({.kind = EventKind::kLock});
  }
  Dequeue(owner);
}

void TableLocks::Owner::Acquire(const std::string& table, TableLockMode mode) {
  if (const auto found = held_.find(table); found != held_.end() && found->second >= mode) return;
  LatchGuard guard(locks_.latch_);
  locks_.Enqueue(*this, table, mode);
  while (!locks_.Blockers(*this).empty()) {
    if (locks_.ClosesCycle(*this)) {
      locks_.env_.Hit(Probe::kTableLockCycle);
      locks_.Dequeue(*this);
      throw Error(ErrorCode::kDeadlock,
                  "deadlock detected while waiting for table \"{}\"; retry the transaction", table);
    }
    locks_.env_.Hit(Probe::kTableLockWait);
    const uint32_t epoch = locks_.changed_.epoch();
    guard.Release();
    locks_.changed_.Wait(epoch);
    guard = LatchGuard(locks_.latch_);
  }
  locks_.Grant(*this);
}

bool TableLocks::Owner::TryAcquire(const std::string& table, TableLockMode mode) {
  if (const auto found = held_.find(table); found != held_.end() && found->second >= mode)
    return true;
  const LatchGuard guard(locks_.latch_);
  locks_.Enqueue(*this, table, mode);
  if (!locks_.Blockers(*this).empty()) {
    locks_.Dequeue(*this);
    return false;
  }
  locks_.Grant(*this);
  return true;
}

void TableLocks::Owner::ReleaseAll() {
  if (held_.empty() && !waiting_) return;
  const LatchGuard guard(locks_.latch_);
  if (waiting_) locks_.Dequeue(*this);
  for (const auto& [table, mode] : held_) {
    Queue& queue = locks_.queues_.write().at(table);
    std::erase(queue.holders, this);
    if (queue.holders.empty() && queue.waiters.empty()) locks_.queues_.write().erase(table);
    locks_.env_.Report({.kind = EventKind::kUnlock});
  }
  held_.clear();
  locks_.changed_.Notify();
}

}  // namespace unplug::engine
