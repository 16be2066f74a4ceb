#include "oracle/model.h"

#include <algorithm>

#include "oracle/violation.h"

namespace unplug::oracle {

Model::Model(CommitHistory& history, faults::Disk& disk, const Contents& unlogged)
    : history_(history), disk_(disk) {
  for (const Contents* contents : {&history.start(), &unlogged}) {
    for (const auto& [name, rows] : *contents) tables_[name] = {{0, true, rows}};
  }
}

Contents Model::Current() const {
  Contents contents;
  for (const auto& [name, table] : tables_) contents[name] = *RowsAt(name, visible_commits_, {});
  return contents;
}

bool Model::IsCurrent(const std::string& table, RowHash row) const {
  return std::ranges::count(RowsAt(table, visible_commits_, {}).value_or(Rows()), row) > 0;
}

void Model::Record(faults::TaskId client, Change change) {
  const bool of_rows = change.is_insert() || change.kind == Change::Kind::kDelete;
  if (!of_rows || !change.rows.empty()) clients_[client].changes.push_back(std::move(change));
}

bool Model::PrepareCommit(faults::TaskId client, std::string name, bool synchronous) {
  Client& state = clients_[client];
  state.commit_name = std::move(name);
  state.synchronous = synchronous;
  return !state.changes.empty();
}

void Model::Committed(faults::TaskId client) {
  const Client ended = std::move(clients_[client]);
  clients_.erase(client);
  if (!ended.changes.empty() && !ended.visible) {
    throw Violation("lost-commit",
                    "{} was acknowledged without having been logged and made visible",
                    ended.commit_name);
  }
}

void Model::Apply(const Change& change, size_t visible_from, std::map<std::string, Table>& tables) {
  Table& table = tables[change.table];
  if (!change.rows.empty()) {
    table.push_back({change.kind == Change::Kind::kInsertFrozen ? 0 : visible_from,
                     change.is_insert(), change.rows});
  }
  if (change.kind == Change::Kind::kDrop) tables.erase(change.table);
}

void Model::MakeVisible(Client& client) {
  if (!client.commit)
    throw Violation("wal-rule", "{} became visible with no commit record", client.commit_name);
  client.visible = true;
  ++visible_commits_;
  last_visible_ = std::max(last_visible_, client.commit);
  for (const Change& change : client.changes) {
    Apply(change, visible_commits_, tables_);
    // Throws if another transaction has deleted the same row.
    if (change.kind == Change::Kind::kDelete) RowsAt(change.table, visible_commits_, {});
  }
  // Others can act on it from now on, which is as good as an acknowledgement.
  if (client.synchronous && !client.changes.empty())
    history_.Promise(*client.commit, disk_.Promise(client.commit_name));
}

void Model::PromiseAll(const std::string& cause) {
  if (last_visible_) history_.Promise(*last_visible_, disk_.Promise("every commit, " + cause));
}

void Model::OnEvent(faults::TaskId client, const Event& event) {
  if (event.kind == EventKind::kSnapshot) {
    clients_[client].snapshot = visible_commits_;
  } else if (event.kind == EventKind::kCommitLogged) {
    Client& state = clients_[client];
    std::vector<Change> lasting;
    std::ranges::copy_if(state.changes, std::back_inserter(lasting), [](const Change& change) {
      return change.persistence == Persistence::kLogged ||
             (change.persistence == Persistence::kUnlogged && change.rows.empty());
    });
    state.commit =
        history_.Add({state.commit_name, std::move(lasting), disk_.journal().next_sequence()});
  } else if (event.kind == EventKind::kCommitVisible) {
    MakeVisible(clients_[client]);
  }
}

std::optional<Rows> Model::RowsAt(const std::string& table, size_t snapshot,
                                  const std::vector<Change>& own) const {
  std::map<std::string, Table> view;
  if (const auto found = tables_.find(table); found != tables_.end()) view.insert(*found);
  for (const Change& change : own) {
    if (change.table == table) Apply(change, 0, view);
  }
  if (view.empty()) return std::nullopt;
  Rows inserted;
  Rows deleted;
  for (const Version& version : view[table]) {
    Rows& rows = version.inserts ? inserted : deleted;
    if (version.visible_from <= snapshot)
      rows.insert(rows.end(), version.rows.begin(), version.rows.end());
  }
  if (deleted.empty()) return inserted;
  Rows rows = Without(inserted, deleted);
  if (rows.size() + deleted.size() != inserted.size()) {
    throw Violation("snapshot", "{} of {} was deleted twice",
                    history_.DescribeRow(Without(deleted, inserted)[0]), table);
  }
  return rows;
}

void Model::CheckExists(faults::TaskId client, const std::string& table, bool exists) {
  bool expected = tables_.contains(table);
  for (const Change& change : clients_[client].changes) {
    if (change.table == table) expected = change.kind != Change::Kind::kDrop;
  }
  if (expected != exists) {
    throw Violation("snapshot", "table {} {}", table,
                    exists ? "exists, and should not" : "should exist, and does not");
  }
}

Rows Model::Expect(faults::TaskId client, const std::string& table) {
  const Client& state = clients_[client];
  std::optional<Rows> rows =
      state.snapshot ? RowsAt(table, *state.snapshot, state.changes) : std::nullopt;
  if (!rows)
    throw Violation("snapshot", "{} is scanned with no snapshot, or does not exist", table);
  return std::move(*rows);
}

void Model::CheckScan(const std::string& table, const Rows& expected, const Rows& seen,
                      bool complete) const {
  if (Digest(seen) == Digest(expected)) return;
  const auto describe = [&](const Rows& rows) { return DescribeRows(rows, history_.sent()); };
  if (const Rows extra = Without(seen, expected); !extra.empty()) {
    throw Violation("snapshot", "a scan of {} returned {} rows that its snapshot lacks, such as {}",
                    table, extra.size(), history_.DescribeRow(extra[0]))
        .Comparing(describe(expected), describe(seen));
  }
  if (const Rows missed = Without(expected, seen); complete && !missed.empty()) {
    throw Violation("snapshot", "a scan of {} missed {} rows of its snapshot, such as {}", table,
                    missed.size(), history_.DescribeRow(missed[0]))
        .Comparing(describe(expected), describe(seen));
  }
}

}  // namespace unplug::oracle
