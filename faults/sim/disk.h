// The simulated file system that a workload runs on.
#pragma once

#include <string>
#include <vector>

#include "faults/model/injector.h"
#include "faults/model/origin.h"
#include "faults/model/page_cache.h"
#include "faults/sim/scheduler.h"

namespace unplug::faults {

// Serves reads from its page cache, and records all else in a journal. It never crashes by itself:
// crash states come from the journal afterwards. Calls are made from a task, which can be preempted
// as each one starts and ends. They return a count or zero, or a negated errno.
class Disk {
 public:
  using Result = int64_t;
  using Listener = PageCache::Listener;
  struct Caller {
    TaskId task = 0;
    std::source_location where;
  };

  Disk(Scheduler& scheduler, const DiskState& start, std::vector<Injection> injections);

  const Journal& journal() const { return cache_.journal(); }
  const Image& cache() const { return cache_.image(); }
  Injector& injector() { return injector_; }
  void Listen(Listener listener) { cache_.Listen(std::move(listener)); }

  // Syncs of this site then do nothing and leave no entry, as if they were not in the workload.
  void OmitSyncs(std::string site) { omitted_site_ = std::move(site); }

  // Each call that an injection has made fail, without its origin.
  const std::vector<InjectionHit>& hits() const { return hits_; }
  // Returns the task that made this entry, and the line of the target that it had reached.
  const Caller& CallerOf(Sequence entry) const {
    return callers_.at(entry - journal().start().next_sequence());
  }
  // Whether a call has been given an error that repeating it would not cure.
  bool has_failed_a_call() const { return has_failed_a_call_; }

  Result Open(const std::string& path, bool create, Inode& inode);
  Result MakeDirectory(const std::string& path);
  Result List(const std::string& path, std::vector<std::string>& names);
  Result Link(const std::string& from, const std::string& to);
  Result Rename(const std::string& from, const std::string& to);
  Result Remove(const std::string& path);

  Result Read(Inode inode, uint64_t offset, MutableBytes into);
  Result Write(Inode inode, uint64_t offset, Bytes data);
  Result WriteZeros(Inode inode, uint64_t offset, uint64_t length);
  Result Allocate(Inode inode, uint64_t offset, uint64_t length);
  Result Truncate(Inode inode, uint64_t length);
  Result Size(Inode inode);
  Result Sync(Inode inode, std::string_view site, SyncScope scope = SyncScope::kInode);

  // Records a promise, and returns its place in the journal.
  Sequence Promise(std::string text);

 private:
  struct Start {
    Result error = 0;
    std::optional<InjectedError> injected;
  };

  Start Begin(Call call);
  Result End(Result result);
  void NoteCaller();
  std::optional<DirectoryName> NameOf(const std::string& path) const;
  Result Create(const std::string& path, bool is_directory, Inode& inode);
  Result Relink(Entry::Kind kind, const std::string& from, const std::string& to);
  Result WriteRange(Inode inode, uint64_t offset, uint64_t length, const uint8_t* data);

  Scheduler& scheduler_;
  PageCache cache_;
  Injector injector_;
  std::string omitted_site_;
  std::vector<InjectionHit> hits_;
  std::vector<Caller> callers_;  // one for each entry
  bool has_failed_a_call_ = false;
};

}  // namespace unplug::faults
