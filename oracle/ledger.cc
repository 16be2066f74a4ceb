#include "oracle/ledger.h"

#include <algorithm>
#include <unordered_set>

namespace unplug::oracle {
namespace {

using faults::kNever;
using Kind = Change::Kind;

// With more commits than this that a snapshot may or may not have, only its rows are checked.
constexpr size_t kMaxCommitsToCombine = 16;

bool IsDefinition(const Change& change) {
  return change.kind == Kind::kCreate || change.kind == Kind::kDrop;
}

void FollowPersistence(const Change& change, std::set<std::string>& unlogged) {
  if (!IsDefinition(change)) return;
  unlogged.erase(change.table);
  if (change.persistence == Persistence::kUnlogged) unlogged.insert(change.table);
}

void Append(Rows& rows, const Rows& more) { rows.insert(rows.end(), more.begin(), more.end()); }

// The changes to one table that a snapshot has for sure, and those that it may have.
struct View {
  struct Delta {
    uint64_t digest() const { return Digest(inserted) - Digest(deleted); }
    void Add(const Change& change) { Append(change.is_insert() ? inserted : deleted, change.rows); }

    Rows inserted;
    Rows deleted;
  };

  View(const Ledger& ledger, const Reading& reading) {
    if (ledger.start().contains(reading.table)) sure.inserted = ledger.start().at(reading.table);
    for (size_t index = 0; index < reading.sent_by_lock; ++index) {
      const Commit& commit = ledger.commits()[index];
      Delta delta;
      for (const Change& change : commit.changes) {
        if (change.table != reading.table) continue;
        if (IsDefinition(change)) {
          delta = sure = {};
          maybe.clear();
          is_known = commit.answered_at != kNever;
        } else if (change.kind == Kind::kInsertFrozen || commit.answered_at < reading.began_at) {
          sure.Add(change);
        } else if (index < reading.sent_by_snapshot) {
          delta.Add(change);
        }
      }
      if (!delta.inserted.empty() || !delta.deleted.empty()) maybe.push_back(std::move(delta));
    }
    for (const Change& change : reading.own) {
      if (change.table != reading.table) continue;
      if (IsDefinition(change)) {
        sure = {};
        maybe.clear();
      }
      sure.Add(change);
    }
  }

  bool CanSumTo(uint64_t digest, size_t index = 0) const {
    if (index == maybe.size()) return digest == sure.digest();
    return CanSumTo(digest, index + 1) || CanSumTo(digest - maybe[index].digest(), index + 1);
  }

  Delta sure;
  std::vector<Delta> maybe;
  bool is_known = true;  // or the commit that made the table got no answer
};

}  // namespace

size_t Ledger::Send(Commit commit) {
  commits_.push_back(std::move(commit));
  return commits_.size() - 1;
}

void Ledger::Acknowledge(size_t index, faults::Sequence at) {
  commits_.at(index).answered_at = commits_.at(index).promised_at = at;
}

void Ledger::Flush(faults::Sequence answered_before, faults::Sequence at) {
  for (Commit& commit : commits_) {
    if (commit.answered_at < answered_before) commit.promised_at = std::min(commit.promised_at, at);
  }
}

void Ledger::Refuse(size_t index) { commits_.at(index).changes.clear(); }

bool Ledger::Has(const std::string& table, const std::vector<Change>& own) const {
  bool exists = start_.contains(table);
  const auto follow = [&](const std::vector<Change>& changes) {
    for (const Change& change : changes) {
      if (change.table == table && IsDefinition(change)) exists = change.kind == Kind::kCreate;
    }
  };
  for (const Commit& commit : commits_) follow(commit.changes);
  follow(own);
  return exists;
}

bool Ledger::IsInDoubt(const std::string& table) const {
  const auto defines = [&](const Change& change) {
    return change.table == table && IsDefinition(change);
  };
  return std::ranges::any_of(commits_, [&](const Commit& commit) {
    return commit.answered_at == kNever && std::ranges::any_of(commit.changes, defines);
  });
}

std::set<std::string> Ledger::UnloggedTables(const std::vector<Change>& own) const {
  std::set<std::string> unlogged = unlogged_at_start_;
  for (const Commit& commit : commits_) {
    for (const Change& change : commit.changes) FollowPersistence(change, unlogged);
  }
  for (const Change& change : own) FollowPersistence(change, unlogged);
  return unlogged;
}

Contents Ledger::Latest() const {
  Contents contents = start_;
  for (const Commit& commit : commits_) ApplyToContents(commit, contents);
  return contents;
}

std::set<std::string> Ledger::Names() const {
  std::set<std::string> names;
  for (const auto& [name, rows] : start_) names.insert(name);
  for (const Commit& commit : commits_) {
    for (const Change& change : commit.changes) names.insert(change.table);
  }
  return names;
}

Ledger Ledger::Before(faults::Sequence point) const {
  Ledger before = *this;
  std::erase_if(before.commits_, [&](const Commit& commit) {
    return commit.logged_at > point || commit.changes.empty();
  });
  for (Commit& commit : before.commits_) {
    if (commit.promised_at >= point) commit.promised_at = kNever;
    if (commit.answered_at >= point) commit.answered_at = kNever;
  }
  return before;
}

Ledger Ledger::WithoutUnloggedRows() const {
  Ledger left = *this;
  std::set<std::string> unlogged = unlogged_at_start_;
  for (auto& [name, rows] : left.start_) {
    if (unlogged.contains(name)) rows.clear();
  }
  for (Commit& commit : left.commits_) {
    for (Change& change : std::exchange(commit.changes, {})) {
      FollowPersistence(change, unlogged);
      if (IsDefinition(change) || !unlogged.contains(change.table))
        commit.changes.push_back(std::move(change));
    }
  }
  std::erase_if(left.commits_, [](const Commit& commit) { return commit.changes.empty(); });
  return left;
}

Ledger Ledger::WithoutTables(const std::function<bool(const std::string&)>& picks) const {
  Ledger left = *this;
  std::erase_if(left.start_, [&](const auto& table) { return picks(table.first); });
  for (Commit& commit : left.commits_)
    std::erase_if(commit.changes, [&](const Change& change) { return picks(change.table); });
  std::erase_if(left.commits_, [](const Commit& commit) { return commit.changes.empty(); });
  return left;
}

Ledger Ledger::WithoutPromises() const {
  Ledger left = *this;
  for (Commit& commit : left.commits_) commit.promised_at = kNever;
  return left;
}

bool Ledger::CanReach(size_t index, std::map<std::string, uint64_t> tables,
                      faults::Sequence lost_from, uint64_t digest) const {
  for (; index < commits_.size(); ++index) {
    const Commit& commit = commits_[index];
    const bool may_be_lost = commit.promised_at == kNever;
    if (commit.logged_at > lost_from) {
      if (!may_be_lost) return false;
      continue;
    }
    if (may_be_lost && CanReach(index + 1, tables, std::min(lost_from, commit.answered_at), digest))
      return true;
    ApplyToDigests(commit, tables);
  }
  return Digest(tables) == digest;
}

CommitHistory Ledger::LikeliestHistory(const Contents& recovered, const SentRows& sent) const {
  std::unordered_set<RowHash> present;
  for (const auto& [name, rows] : recovered) present.insert(rows.begin(), rows.end());
  const auto shows = [&](const Change& change) {
    return change.is_insert() &&
           std::ranges::any_of(change.rows, [&](RowHash row) { return present.contains(row); });
  };
  CommitHistory history = CommitHistory(sent).Continue(start_);
  for (const Commit& commit : commits_) {
    if (std::min(commit.promised_at, commit.answered_at) != kNever ||
        std::ranges::any_of(commit.changes, shows))
      history.Add(commit);
  }
  return history;
}

void Ledger::Check(const Contents& recovered, const SentRows& sent) const {
  std::map<std::string, uint64_t> tables;
  for (const auto& [name, rows] : start_) tables[name] = Digest(rows);
  if (CanReach(0, tables, kNever, Digest(recovered))) return;
  // Any state that the history would pass is one that can be reached, so it throws.
  LikeliestHistory(recovered, sent).Check(kNever, recovered);
}

Damage Ledger::Classify(const Contents& recovered, const SentRows& sent) const {
  try {
    Check(recovered, sent);
    return Damage::kWhole;
  } catch (const Violation&) {
    return LikeliestHistory(recovered, sent).Classify(kNever, recovered);
  }
}

void Ledger::Check(const Reading& reading, const SentRows& sent) const {
  const View view(*this, reading);
  if (!view.is_known) return;
  View::Delta all = view.sure;
  for (const View::Delta& delta : view.maybe) {
    Append(all.inserted, delta.inserted);
    Append(all.deleted, delta.deleted);
  }
  const Rows certain = Without(view.sure.inserted, all.deleted);
  const auto fail = [&](const Violation& violation) {
    throw violation.Comparing(
        fmt::format("{}{}", DescribeRows(certain, sent),
                    view.maybe.empty() ? "" : ", and what the commits in flight may leave"),
        DescribeRows(reading.seen, sent));
  };
  if (const Rows extra = Without(reading.seen, Without(all.inserted, view.sure.deleted));
      !extra.empty())
    fail({"snapshot", "a scan of {} returned what its snapshot lacks: {}", reading.table,
          DescribeRows(extra, sent)});
  if (!reading.complete) return;
  if (const Rows missed = Without(certain, reading.seen); !missed.empty())
    fail({"snapshot", "a scan of {} missed a part of its snapshot: {}", reading.table,
          DescribeRows(missed, sent)});
  if (view.maybe.size() <= kMaxCommitsToCombine && !view.CanSumTo(Digest(reading.seen)))
    fail({"snapshot", "a scan of {} saw a commit in part", reading.table});
}

}  // namespace unplug::oracle
