#include "fuzz/targets/postgres/session.h"

#include <fmt/core.h>

#include "fuzz/case/text.h"

namespace unplug::fuzz::postgres {

Session::Session(ClientContext& context, std::string name, Connection::Wait wait)
    : context_(context),
      name_(std::move(name)),
      connection_(context.server.socket_dir(), std::move(wait)) {}

Answer Session::Send(const std::string& sql, std::string_view data, std::string shown) {
  std::vector<Statement>& statements = context_.log.statements;
  const size_t index = statements.size();
  last_statement_ = index;
  statements.push_back({name_, transaction_ ? transaction_->first_statement : index, now(),
                        shown.empty() ? sql + ";\n" : std::move(shown)});
  try {
    return connection_.Execute(sql, data);
  } catch (const SqlError& error) {
    statements[index].error = fmt::format("{}: {}", error.message().severity, error.what());
    throw;
  }
}

Answer Session::Execute(const std::string& sql, std::string_view data, std::string shown) {
  if (!transaction_) {
    transaction_ = {context_.log.statements.size(), now()};
    Send("BEGIN ISOLATION LEVEL REPEATABLE READ");
  }
  Answer answer = Send(sql, data, std::move(shown));
  std::optional<size_t>& sent = transaction_.value().sent_by_snapshot;
  if (!sent) sent = context_.log.ledger.commits().size();
  return answer;
}

void Session::End() {
  for (const std::string& table : defined_) ++context_.definitions_ended[table];
  defined_.clear();
  definitions_ended_before_ = context_.definitions_ended;
  transaction_.reset();
}

void Session::Commit() {
  if (!transaction_) return End();
  if (transaction_->changes.empty()) {
    Send("COMMIT");
    return End();
  }
  oracle::Ledger& ledger = context_.log.ledger;
  const std::string name = fmt::format("commit {} of {}", ledger.commits().size() + 1, name_);
  const size_t index = ledger.Send({name, transaction_->changes, now()});
  try {
    Send("COMMIT", {}, fmt::format("COMMIT;  -- commit {}\n", index + 1));
  } catch (const SqlError& error) {
    if (!error.ends_connection()) ledger.Refuse(index);
    throw;
  }
  ledger.Acknowledge(index, context_.server.recorder().Promise(name));
  End();
}

void Session::Rollback() {
  if (transaction_) Send("ROLLBACK");
  End();
}

void Session::Record(oracle::Change change) {
  const bool of_rows = change.is_insert() || change.kind == oracle::Change::Kind::kDelete;
  if (!of_rows || !change.rows.empty()) transaction_.value().changes.push_back(std::move(change));
}

bool Session::Has(const std::string& table) const {
  const oracle::Ledger& ledger = context_.log.ledger;
  return transaction_ ? ledger.Has(table, transaction_->changes) : ledger.Has(table, {});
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
