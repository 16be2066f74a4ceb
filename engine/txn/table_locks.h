// Locks on table names, held to the end of a transaction.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <optional>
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

// Each holder and each waiter knows its place in its list, and leaves it in constant time. Only a
// client that must wait walks the lists, to look for a cycle.
class TableLocks {
 public:
  class Owner;

 private:
  struct Request {
    Owner* owner;
    TableLockMode mode;
  };
  using Place = std::list<Request>::iterator;
  struct Queue {
    std::list<Request> holders;
    std::list<Request> waiters;      // in the order in which they are served
    std::array<uint32_t, 3> held{};  // the holders in each mode
  };
  using QueuePlace = std::map<std::string, Queue>::iterator;
  struct Link {
    QueuePlace queue;
    Place place;
  };

 public:
  // One client's locks. Releases them when destroyed.
  class Owner {
   public:
    explicit Owner(TableLocks& locks) : locks_(locks), woken_(locks.env_) {}
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { ReleaseAll(); }

    // Waits in order of arrival. Throws kDeadlock if waiting would close a cycle, and kCancelled if
    // `cancelled` is set before a call of Wake.
    void Acquire(const std::string& table, TableLockMode mode,
                 const std::atomic<bool>* cancelled = nullptr);
    bool TryAcquire(const std::string& table, TableLockMode mode);
    void ReleaseAll();
    // May be called from any task.
    void Wake() { woken_.Notify(); }

   private:
    friend class TableLocks;
    bool Holds(const std::string& table, TableLockMode mode) const;

    TableLocks& locks_;
    Signal woken_;
    // Changed only under the latch: by the owner, or while it waits by whoever grants its request.
    std::map<std::string, Link> held_;
    std::optional<Link> wanted_;
  };

  explicit TableLocks(Env& env) : env_(env), latch_(env) {}

  // Returns the number of locks that are held now.
  uint64_t Count();

 private:
  // All of these need the latch.
  static bool HoldersAdmit(const Owner& owner);
  static std::vector<Owner*> Blockers(const Owner& owner);
  static bool ClosesCycle(const Owner& owner);
  // Grants the request at once if it can.
  void Enqueue(Owner& owner, const std::string& table, TableLockMode mode);
  void Withdraw(Owner& owner);
  static void Grant(Owner& owner);
  // Grants what can be granted now, and forgets an empty queue.
  void Serve(QueuePlace queue);

  Env& env_;
  Latch latch_;
  Guarded<std::map<std::string, Queue>> queues_{latch_};
};

}  // namespace unplug::engine
