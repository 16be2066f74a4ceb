// The commits of one life and what was promised of them, which say what a crash may leave.
#pragma once

#include "faults/model/entry.h"
#include "oracle/contents.h"
#include "oracle/violation.h"

namespace unplug::oracle {

struct Change {
  enum class Kind : uint8_t { kCreate, kDrop, kInsert, kInsertFrozen, kDelete };
  bool is_insert() const { return kind == Kind::kInsert || kind == Kind::kInsertFrozen; }

  Kind kind{};
  std::string table;
  Rows rows;
  Persistence persistence = Persistence::kLogged;
};

struct Commit {
  std::string name;
  std::vector<Change> changes;
  faults::Sequence logged_at = 0;                 // no earlier crash can keep it
  faults::Sequence promised_at = faults::kNever;  // no later crash may lose it
  faults::Sequence answered_at = faults::kNever;  // only a Ledger uses this
};

void ApplyToContents(const Commit& commit, Contents& contents);
// Applies a commit to `tables`, which has the digest of each table's rows.
void ApplyToDigests(const Commit& commit, std::map<std::string, uint64_t>& tables);
// Returns the digest of the contents that those tables stand for.
uint64_t Digest(const std::map<std::string, uint64_t>& tables);

// How a state looks that the disk has lied about.
enum class Damage : uint8_t { kWhole, kLostSuffix, kSilentlyWrong };

class CommitHistory {
 public:
  // Starts with an empty database.
  explicit CommitHistory(const SentRows& sent) : CommitHistory(sent, {}) {}
  // Returns the history of the next life, which starts from a recovered state that Check has
  // passed.
  CommitHistory Continue(Contents recovered) const;

  const Contents& start() const { return start_; }

  // Adds a commit and returns its index. Commits must come in the order of their commit records.
  size_t Add(Commit commit);
  void Promise(size_t index, faults::Sequence at) {
    commits_.at(index).promised_at = std::min(commits_.at(index).promised_at, at);
  }

  // Checks lost-commit, partial-commit and phantom-row for a crash before entry `point`.
  void Check(faults::Sequence point, const Contents& recovered) const;
  // Notes the rows of the unlogged tables, which the rest leaves out. They outlive only a shutdown.
  void ShutDownWith(Contents unlogged) { unlogged_at_shutdown_ = std::move(unlogged); }
  void CheckUnlogged(bool was_shut_down, const Contents& recovered) const;

  // Returns the first prefix from `least` on that leaves these rows. For standbys, a prefix is
  // counted in commits over all lives.
  std::optional<size_t> FindPrefix(const Contents& contents, size_t least) const;
  size_t PromisedPrefix() const {
    return earlier_digests_.size() + BoundsAt(faults::kNever).promised;
  }
  void PromisePrefix(size_t length, faults::Sequence at) {
    Promise(length - earlier_digests_.size() - 1, at);
  }

  // Says how much of the history is there. The lying-disk contract: throws only for a row that no
  // client ever sent.
  Damage Classify(faults::Sequence point, const Contents& recovered) const;

  std::string DescribeRow(RowHash row) const;
  const SentRows& sent() const { return *sent_; }

 private:
  struct Bounds {
    size_t promised;  // the shortest prefix that keeps every promise
    size_t logged;    // the longest that can exist
  };

  CommitHistory(const SentRows& sent, Contents start);
  Bounds BoundsAt(faults::Sequence point) const;
  // Returns the longest prefix, up to `most`, whose result this is.
  std::optional<size_t> Match(const Contents& contents, size_t most) const;
  // Returns the prefix within the bounds whose result is most like this, and that result.
  std::pair<size_t, Contents> Nearest(Bounds bounds, const Contents& recovered) const;
  Violation Explain(Bounds bounds, const Contents& nearest, const Contents& recovered) const;

  const SentRows* sent_;
  Contents start_;
  Contents unlogged_at_shutdown_;
  std::vector<Commit> commits_;
  std::map<std::string, uint64_t> table_digests_;  // after all commits
  std::vector<uint64_t> digests_;                  // after each prefix, from the empty one on
  std::vector<uint64_t> earlier_digests_;          // of the lives before
};

}  // namespace unplug::oracle
