// Lets the engine use more files than the process may have open.
#pragma once

#include <atomic>
#include <cerrno>
#include <list>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include "engine/env/descriptor.h"

namespace unplug::engine {

// When too many of its files are open, it closes one that has not been used lately. That is opened
// again by its name when it is next needed, so it must keep that name.
class DescriptorPool {
 public:
  class Member {
   public:
    // One with no `path` is never closed.
    Member(DescriptorPool& pool, Descriptor descriptor, std::string path);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

    // Returns what `call` returns for the descriptor. If the file cannot be opened again, returns
    // -1 with errno set.
    template <typename Call>
    int64_t Use(const Call& call) {
      for (;;) {
        if (const std::shared_lock lock(mutex_); descriptor_.get() >= 0) {
          was_used_.store(true, std::memory_order_relaxed);
          return call(descriptor_.get());
        }
        if (!Reopen()) return -1;
      }
    }
    // Does what Use does, for a call that changes the file.
    template <typename Call>
    int64_t Change(const Call& call) {
      return Use([&](int descriptor) {
        const int64_t result = call(descriptor);
        is_unsynced_ = true;
        return result;
      });
    }
    // As fdatasync. It also fails if the sync before an earlier close has failed.
    int64_t Sync();

   private:
    friend class DescriptorPool;

    bool Reopen();
    // Returns false if it is in use, or has been since the last try.
    bool TryClose();

    DescriptorPool& pool_;
    const std::string path_;
    std::shared_mutex mutex_;  // exclusive to open and to close
    Descriptor descriptor_;
    int sync_error_ = 0;
    std::atomic<bool> was_used_{true};
    std::atomic<bool> is_unsynced_{false};
    std::optional<std::list<Member*>::iterator> place_;  // guarded by the pool's mutex
  };

  // Paths are relative to `directory`. Takes up to half of the process's descriptors.
  explicit DescriptorPool(int directory);

 private:
  void Add(Member& member);

  const int directory_;
  size_t capacity_ = 0;
  std::mutex mutex_;
  std::list<Member*> open_;  // the next to be tried comes first
};

}  // namespace unplug::engine
