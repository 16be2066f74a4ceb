// Locks on table names, held to the end of a transaction.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/env/latch.h"

namespace unplug::engine {

// Each mode allows all that the one before it does.
enum class TableLockMode : uint8_t {
  kShared,     // reading and writing rows
  kVacuum,     // keeps out other vacuums
  kExclusive,  // create, drop, truncate
};

class TableLocks {
 public:
  // One client's locks. Releases them when destroyed.
  class Owner {
   public:
    explicit Owner(TableLocks& locks) : locks_(locks) {}
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { ReleaseAll(); }

    // Waits in order of arrival. Throws kDeadlock if waiting would close a cycle.
    void Acquire(const std::string& table, TableLockMode mode);
    bool TryAcquire(const std::string& table, TableLockMode mode);
    void ReleaseAll();

   private:
    friend class TableLocks;
    TableLocks& locks_;
    std::map<std::string, TableLockMode> held_;
    // Guarded by the latch.
    std::string wanted_table_;
    TableLockMode wanted_mode_{};
    bool waiting_ = false;
  };

  explicit TableLocks(Env& env) : env_(env), latch_(env), changed_(env) {}

 private:
  struct Queue {
    std::vector<Owner*> holders;
    std::vector<Owner*> waiters;
  };

  // All of these need the latch.
  std::vector<Owner*> Blockers(const Owner& owner);
  bool ClosesCycle(const Owner& owner);
  void Enqueue(Owner& owner, const std::string& table, TableLockMode mode);
  void Dequeue(Owner& owner);
  void Grant(Owner& owner);

  Env& env_;
  Latch latch_;
  Signal changed_;
  Guarded<std::map<std::string, Queue>> queues_{latch_};
};

}  // namespace unplug::engine
