#include "fuzz/targets/postgres/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"

namespace unplug::fuzz::postgres {

void AddRelationNames(Connection& connection, uint32_t first_oid, RelationNames& names) {
  const Answer answer = connection.Execute(fmt::format(
      "SELECT substring(pg_relation_filepath(oid) FROM '[^/]+/[^/]+$'), relname FROM pg_class "
      "WHERE oid >= {}",
      first_oid));
  const std::vector<std::string> relations = answer.Column(1);
  size_t row = 0;
  for (const std::string& file : answer.Column(0)) names[file] = relations[row++];
}

Session::Session(ClientContext& context, std::string name, Connection::Wait wait, Address address)
    : context_(context),
      name_(std::move(name)),
      address_(std::move(address)),
      connection_(context.server.dirs().socket_dir, address_, std::move(wait)) {}

Answer Session::Send(const std::string& sql, std::string_view data, std::string shown) {
  std::vector<Statement>& statements = context_.log.statements;
  const size_t index = statements.size();
  statements.push_back({name_, transaction_ ? transaction_->first_statement : index, context_.now(),
                        shown.empty() ? sql + ";\n" : std::move(shown), "", address_.database,
                        address_.node != context_.server.writer()});
  try {
    return connection_.Execute(sql, data);
  } catch (const SqlError& error) {
    statements[index].error = fmt::format("{}: {}", error.message().severity, error.what());
    throw;
  }
}

// After a crash that keeps the server from starting, nobody could be asked.
void Session::NameNewFiles(std::string_view sql) {
  constexpr std::array kMakers = {"CREATE",  "ALTER",   "TRUNCATE",
                                  "REINDEX", "CLUSTER", "VACUUM (FULL"};
  if (std::ranges::any_of(kMakers, [&](const char* words) { return sql.starts_with(words); }))
    AddRelationNames(connection_, kFirstUserObject, context_.memory.relations);
}

void Session::Begin() {
  if (transaction_) return;
  transaction_ = {context_.log.statements.size(), context_.now()};
  Send("BEGIN ISOLATION LEVEL REPEATABLE READ");
}

Answer Session::Execute(const std::string& sql, std::string_view data, std::string shown) {
  Begin();
  Answer answer = Send(sql, data, std::move(shown));
  std::optional<size_t>& sent = transaction_.value().sent_by_snapshot;
  if (!sent) sent = context_.log.ledger.commits().size();
  NameNewFiles(sql);
  return answer;
}

void Session::ExecuteAside(const std::string& sql) {
  Send(sql);
  NameNewFiles(sql);
}

void Session::End() {
  for (const std::string& table : defined_) ++context_.definitions_ended[table];
  defined_.clear();
  definitions_ended_before_ = context_.definitions_ended;
  transaction_.reset();
}

void Session::SendCommit(const std::string& sql, std::vector<oracle::Change> changes,
                         bool is_synchronous) {
  oracle::Ledger& ledger = context_.log.ledger;
  const std::string name = fmt::format("commit {} of {}", ledger.commits().size() + 1, name_);
  const size_t index = ledger.Send({name, std::move(changes), context_.now()});
  try {
    Send(sql, {}, fmt::format("{};  -- commit {}\n", sql, index + 1));
  } catch (const SqlError& error) {
    if (!error.ends_connection()) ledger.Refuse(index);
    throw;
  }
  faults::Recorder& recorder = context_.server.recorder();
  is_synchronous ? ledger.Acknowledge(index, recorder.Promise(name))
                 : ledger.Answer(index, recorder.Promise(name + ", which is asynchronous"));
  End();
}

// Each such statement waits for its WAL, whatever synchronous_commit says.
void Session::ExecuteAsCommit(const std::string& sql, std::vector<oracle::Change> changes) {
  SendCommit(sql, std::move(changes), true);
}

void Session::Commit() {
  if (!changes().empty())
    return SendCommit("COMMIT", changes(), !context_.log.commits_are_asynchronous);
  if (transaction_) Send("COMMIT");
  End();
}

void Session::Rollback() {
  if (transaction_) Send("ROLLBACK");
  End();
}

void Session::Prepare(const std::string& name) {
  if (!transaction_) return;
  context_.memory.prepared[name] = changes();
  SendCommit(fmt::format("PREPARE TRANSACTION '{}'", name), {{oracle::Change::Kind::kCreate, name}},
             true);
}

void Session::SetSavepoint() {
  Begin();
  Send("SAVEPOINT s");
  transaction_.value().savepoints.push_back(changes().size());
}

void Session::EndSavepoint(bool undoes) {
  Transaction& transaction = transaction_.value();
  if (undoes) {
    Send("ROLLBACK TO s");
    transaction.changes.resize(transaction.savepoints.back());
  }
  Send("RELEASE s");
  transaction.savepoints.pop_back();
}

void Session::Record(oracle::Change change) {
  const bool of_rows = change.is_insert() || change.kind == oracle::Change::Kind::kDelete;
  if (!of_rows || !change.rows.empty()) transaction_.value().changes.push_back(std::move(change));
}

const std::vector<oracle::Change>& Session::changes() const {
  static const std::vector<oracle::Change> kNone;
  return transaction_ ? transaction_->changes : kNone;
}

oracle::Persistence Session::PersistenceOf(const std::string& table) const {
  return context_.log.ledger.UnloggedTables(changes()).contains(table)
             ? oracle::Persistence::kUnlogged
             : oracle::Persistence::kLogged;
}

void Session::Define(const std::string& table) {
  if (defined_.insert(table).second) ++context_.definitions_begun[table];
}

bool Session::IsContested(const std::string& table) const {
  return CountOf(context_.definitions_begun, table) >
         CountOf(definitions_ended_before_, table) + defined_.count(table);
}

oracle::Reading Session::ReadingOf(const std::string& table) const {
  const Transaction& transaction = transaction_.value();
  return {table, transaction.began_at, transaction.sent_by_snapshot.value(),
          context_.log.ledger.commits().size(), transaction.changes};
}

}  // namespace unplug::fuzz::postgres
