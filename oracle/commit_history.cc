#include "oracle/commit_history.h"

#include <algorithm>

#include "oracle/violation.h"

namespace unplug::oracle {
namespace {

// What `from` has and `other` lacks.
struct Surplus {
  Surplus(const Contents& from, const Contents& other) {
    for (const auto& [name, all] : from) {
      const auto found = other.find(name);
      const Rows more = Without(all, found == other.end() ? Rows() : found->second);
      if (found == other.end()) ++tables;
      if (table.empty() && (found == other.end() || !more.empty())) table = name;
      rows.insert(rows.end(), more.begin(), more.end());
    }
    std::ranges::sort(rows);
  }
  size_t size() const { return tables + rows.size(); }
  bool Has(RowHash row) const { return std::ranges::binary_search(rows, row); }

  std::string table;  // the first that is concerned
  size_t tables = 0;
  Rows rows;
};

}  // namespace

CommitHistory::CommitHistory(const SentRows& sent, Contents start)
    : sent_(&sent), start_(std::move(start)), digests_{Digest(start_)} {
  for (const auto& [name, rows] : start_) table_digests_[name] = Digest(rows);
}

CommitHistory CommitHistory::Continue(Contents recovered) const {
  const size_t kept = Match(recovered, commits_.size()).value_or(0);
  CommitHistory next(*sent_, std::move(recovered));
  next.earlier_digests_ = earlier_digests_;
  std::copy_n(digests_.begin(), kept, std::back_inserter(next.earlier_digests_));
  return next;
}

void ApplyToContents(const Commit& commit, Contents& contents) {
  for (const Change& change : commit.changes) {
    Rows& rows = contents[change.table];
    if (change.is_insert()) rows.insert(rows.end(), change.rows.begin(), change.rows.end());
    if (change.kind == Change::Kind::kDelete) rows = Without(std::move(rows), change.rows);
    if (change.kind == Change::Kind::kDrop) contents.erase(change.table);
  }
}

void ApplyToDigests(const Commit& commit, std::map<std::string, uint64_t>& tables) {
  for (const Change& change : commit.changes) {
    tables[change.table] += change.is_insert() ? Digest(change.rows) : 0 - Digest(change.rows);
    if (change.kind == Change::Kind::kDrop) tables.erase(change.table);
  }
}

uint64_t Digest(const std::map<std::string, uint64_t>& tables) {
  uint64_t digest = 0;
  for (const auto& [name, rows_digest] : tables) digest += TableDigest(name, rows_digest);
  return digest;
}

size_t CommitHistory::Add(Commit commit) {
  ApplyToDigests(commit, table_digests_);
  digests_.push_back(Digest(table_digests_));
  commits_.push_back(std::move(commit));
  return commits_.size() - 1;
}

CommitHistory::Bounds CommitHistory::BoundsAt(faults::Sequence point) const {
  Bounds bounds{0, 0};
  for (size_t i = 0; i < commits_.size(); ++i) {
    if (commits_[i].promised_at < point) bounds.promised = i + 1;
    if (commits_[i].logged_at <= point) bounds.logged = i + 1;
  }
  return bounds;
}

std::optional<size_t> CommitHistory::Match(const Contents& contents, size_t most) const {
  const uint64_t digest = Digest(contents);
  for (size_t length = most + 1; length-- > 0;) {
    if (digests_[length] == digest) return length;
  }
  return std::nullopt;
}

void CommitHistory::CheckUnlogged(bool was_shut_down, const Contents& recovered) const {
  for (const auto& [name, rows] : recovered) {
    if (!was_shut_down && !rows.empty()) {
      throw Violation("phantom-row", "the unlogged table {} has {} after a crash", name,
                      DescribeRows(rows, *sent_));
    }
  }
  if (was_shut_down && Digest(recovered) != Digest(unlogged_at_shutdown_)) {
    throw Violation("lost-commit", "unlogged tables have changed over a clean shutdown")
        .Comparing(Describe(unlogged_at_shutdown_, *sent_), Describe(recovered, *sent_));
  }
}

std::optional<size_t> CommitHistory::FindPrefix(const Contents& contents, size_t least) const {
  const uint64_t digest = Digest(contents);
  const size_t earlier = earlier_digests_.size();
  for (size_t length = least; length < earlier + digests_.size(); ++length) {
    if ((length < earlier ? earlier_digests_[length] : digests_[length - earlier]) == digest)
      return length;
  }
  return std::nullopt;
}

std::string CommitHistory::DescribeRow(RowHash row) const {
  const auto found = sent_->find(row);
  return found == sent_->end() ? "a row that no client sent" : fmt::format("row {}", found->second);
}

void CommitHistory::Check(faults::Sequence point, const Contents& recovered) const {
  const Bounds bounds = BoundsAt(point);
  const std::optional<size_t> length = Match(recovered, bounds.logged);
  if (length && *length >= bounds.promised) return;
  const auto [commits, nearest] = Nearest(bounds, recovered);
  const std::string expected = fmt::format(
      "{}: {}", commits == 0 ? "as at the start" : "as after " + commits_[commits - 1].name,
      Describe(nearest, *sent_));
  const Violation violation =
      length ? Violation(
                   "lost-commit",
                   "{} was acknowledged and is gone: recovery kept {} of the {} commits up to it",
                   commits_[bounds.promised - 1].name, *length, bounds.promised)
             : Explain(bounds, nearest, recovered);
  throw violation.Comparing(expected, Describe(recovered, *sent_));
}

std::pair<size_t, Contents> CommitHistory::Nearest(Bounds bounds, const Contents& recovered) const {
  Contents contents = start_;
  std::pair<size_t, Contents> nearest;
  size_t least = SIZE_MAX;
  for (size_t length = 0; length <= bounds.logged; ++length) {
    if (length > 0) ApplyToContents(commits_[length - 1], contents);
    if (length < bounds.promised) continue;
    const size_t distance =
        Surplus(contents, recovered).size() + Surplus(recovered, contents).size();
    if (distance < least) nearest = {length, contents};
    least = std::min(least, distance);
  }
  return nearest;
}

// Says how a state that no prefix leaves differs from the nearest one that would have been right.
Violation CommitHistory::Explain(Bounds bounds, const Contents& nearest,
                                 const Contents& recovered) const {
  const Surplus missing(nearest, recovered);
  const Surplus extra(recovered, nearest);
  for (size_t i = bounds.logged; i-- > 0;) {
    size_t rows = 0;
    size_t wrong = 0;
    for (const Change& change : commits_[i].changes) {
      rows += change.rows.size();
      wrong += std::ranges::count_if(
          change.rows, [&](RowHash row) { return missing.Has(row) || extra.Has(row); });
    }
    if (wrong == rows && rows > 0) break;
    if (wrong > 0) {
      return Violation("partial-commit",
                       "{} is there in part: {} of its {} row changes disagree with the rest",
                       commits_[i].name, wrong, rows);
    }
  }
  const auto example = [&](const Surplus& surplus) {
    return surplus.rows.empty() ? "the table itself" : DescribeRow(surplus.rows[0]);
  };
  if (extra.size() > 0) {
    return Violation("phantom-row",
                     "{} holds what no prefix of the commits leaves there: {} rows, such as {}",
                     extra.table, extra.rows.size(), example(extra));
  }
  return {"lost-commit", "{} lacks what the commits put there: {} rows, such as {}", missing.table,
          missing.rows.size(), example(missing)};
}

Damage CommitHistory::Classify(faults::Sequence point, const Contents& recovered) const {
  const Bounds bounds = BoundsAt(point);
  if (const std::optional<size_t> length = Match(recovered, bounds.logged)) {
    return *length >= bounds.promised ? Damage::kWhole : Damage::kLostSuffix;
  }
  for (const auto& [name, rows] : recovered) {
    if (!std::ranges::all_of(rows, [&](RowHash row) { return sent_->contains(row); })) {
      throw Violation("phantom-row", "{} holds a row whose values no client ever sent", name);
    }
  }
  return std::ranges::count(earlier_digests_, Digest(recovered)) > 0 ? Damage::kLostSuffix
                                                                     : Damage::kSilentlyWrong;
}

}  // namespace unplug::oracle
