// The commits of a database that we see only from outside, as its clients do.
#pragma once

#include <functional>
#include <set>

#include "oracle/commit_history.h"

namespace unplug::oracle {

// What one client read of a table, inside a transaction that has the table locked.
struct Reading {
  std::string table;
  // Its snapshot has the commits that were answered before this entry, and of the others only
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
//
// A commit that is answered and not promised is asynchronous. A crash may lose it, but then loses
// all that were sent after its answer too.
class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(Contents start) : start_(std::move(start)) {}

  const Contents& start() const { return start_; }
  const std::vector<Commit>& commits() const { return commits_; }
  // Says which tables of the start are unlogged. For the others, the change that creates them does.
  void SetUnloggedAtStart(std::set<std::string> tables) { unlogged_at_start_ = std::move(tables); }

  // Notes that the commit was sent, and returns its index.
  size_t Send(Commit commit);
  void Answer(size_t index, faults::Sequence at) { commits_.at(index).answered_at = at; }
  // Notes an answer that is a promise.
  void Acknowledge(size_t index, faults::Sequence at);
  // Notes a promise, at the entry `at`, of all commits that were answered before `answered_before`.
  void Flush(faults::Sequence answered_before, faults::Sequence at);
  // Notes that the commit was rolled back.
  void Refuse(size_t index);

  // These three say how things stand if all that was sent takes effect, and then the `own` changes.
  bool Has(const std::string& table, const std::vector<Change>& own) const;
  std::set<std::string> UnloggedTables(const std::vector<Change>& own) const;
  Contents Latest() const;
  // Whether a commit that has no answer creates or drops the table.
  bool IsInDoubt(const std::string& table) const;
  // Returns the name of each table that it has ever had.
  std::set<std::string> Names() const;

  // Returns what counts for a crash before this entry.
  Ledger Before(faults::Sequence point) const;
  // Returns the ledger as a recovery leaves it, which empties the unlogged tables.
  Ledger WithoutUnloggedRows() const;
  // Returns the ledger with no trace of the tables that are picked.
  Ledger WithoutTables(const std::function<bool(const std::string& table)>& picks) const;
  // Returns the ledger as a standby has it, for which each commit is asynchronous.
  Ledger WithoutPromises() const;

  // Throws a Violation unless a crash may leave these rows. Checks lost-commit, partial-commit and
  // phantom-row.
  void Check(const Contents& recovered, const SentRows& sent) const;
  // Says how much of the commits is there, under the lying-disk contract. Throws only for a row
  // that no client sent.
  Damage Classify(const Contents& recovered, const SentRows& sent) const;

  // Checks a reading, once no more answers will come.
  void Check(const Reading& reading, const SentRows& sent) const;

 private:
  // Whether the commits from `index` on can turn `tables` into contents with this `digest`. Those
  // sent after the entry `lost_from` are lost.
  bool CanReach(size_t index, std::map<std::string, uint64_t> tables, faults::Sequence lost_from,
                uint64_t digest) const;
  // Returns the commits, with those in flight of which a row is there, as if they had been logged
  // in this order.
  CommitHistory LikeliestHistory(const Contents& recovered, const SentRows& sent) const;

  Contents start_;
  std::set<std::string> unlogged_at_start_;
  std::vector<Commit> commits_;
};

}  // namespace unplug::oracle
