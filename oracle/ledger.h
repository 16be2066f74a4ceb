// The first witness for a database that we see only from outside, as its clients do.
#pragma once

#include <set>

#include "oracle/commit_history.h"

namespace unplug::oracle {

// What one client read of a table, inside a transaction that has the table locked.
struct Reading {
  std::string table;
  // Its snapshot has the commits that were acknowledged before this entry, and of the others only
  // some of the first `sent_by_snapshot`.
  faults::Sequence began_at = 0;
  size_t sent_by_snapshot = 0;
  size_t sent_by_lock = 0;  // what those commits created and dropped counts, whatever the snapshot
  std::vector<Change> own;
  Rows seen;
  bool complete = true;
};

// The commits of one life, in the order in which they were sent. One that depends on another is
// sent after that one has taken effect; but of those in flight together, any may come first, and so
// any subset may have happened. A commit's `logged_at` is the moment at which it was sent.
class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(Contents start) : start_(std::move(start)) {}

  const Contents& start() const { return start_; }
  const std::vector<Commit>& commits() const { return commits_; }

  // Returns its index.
  size_t Send(Commit commit);
  void Acknowledge(size_t index, faults::Sequence at) { commits_.at(index).promised_at = at; }
  // Notes that the commit was rolled back.
  void Refuse(size_t index);
  // Whether the table exists if all that was sent takes effect, and then these changes.
  bool Has(const std::string& table, const std::vector<Change>& own) const;

  // Returns what counts for a crash before this entry, after which the `unlogged` tables are empty.
  Ledger Before(faults::Sequence point, const std::set<std::string>& unlogged) const;
  // Throws a Violation unless such a ledger allows these rows. Checks lost-commit, partial-commit
  // and phantom-row.
  void Check(const Contents& recovered, const SentRows& sent) const;
  // Does the same under the lying-disk contract.
  Damage Classify(const Contents& recovered, const SentRows& sent) const;

  // Checks a reading, once no more answers will come.
  void Check(const Reading& reading, const SentRows& sent) const;

 private:
  // Whether the commits from this one on can take tables with these digests to that one.
  bool CanReach(size_t index, std::map<std::string, uint64_t> tables, uint64_t digest) const;
  // Returns the commits, with those in flight of which a row is there, as if they had been logged
  // in this order.
  CommitHistory LikeliestHistory(const Contents& recovered, const SentRows& sent) const;

  Contents start_;
  std::vector<Commit> commits_;
};

}  // namespace unplug::oracle
