#include "fuzz/targets/postgres/connection.h"

#include <fmt/core.h>
#include <libpq-fe.h>

#include "fuzz/workload/rows.h"

namespace unplug::fuzz::postgres {
namespace {

Message MessageOf(const PGresult* result) {
  const auto field = [&](int code) {
    const char* value = PQresultErrorField(result, code);
    return std::string(value == nullptr ? "" : value);
  };
  Message message{field(PG_DIAG_SEVERITY_NONLOCALIZED), field(PG_DIAG_SQLSTATE),
                  field(PG_DIAG_MESSAGE_PRIMARY)};
  if (!field(PG_DIAG_SOURCE_FILE).empty())
    message.source = fmt::format("{}:{}", field(PG_DIAG_SOURCE_FILE), field(PG_DIAG_SOURCE_LINE));
  return message;
}

}  // namespace

Answer::Answer(pg_result* result) : result_(result, PQclear) {}

std::vector<engine::Row> Answer::Rows() const {
  constexpr int kColumns = 3;
  std::vector<engine::Row> rows(PQntuples(result_.get()), engine::Row(kColumns));
  for (int row = 0; row < PQntuples(result_.get()); ++row) {
    for (int column = 0; column < kColumns; ++column) {
      if (PQgetisnull(result_.get(), row, column) != 0) continue;
      const char* text = PQgetvalue(result_.get(), row, column);
      rows[row][column] = column + 1 == kColumns ? engine::Value::Text(text)
                                                 : engine::Value::Integer(std::atoll(text));
    }
  }
  return rows;
}

oracle::Rows Answer::Hashes() const {
  oracle::Rows hashes;
  for (const engine::Row& row : Rows()) hashes.push_back(HashOf(row));
  return hashes;
}

std::vector<std::string> Answer::Column(int column) const {
  std::vector<std::string> values(PQntuples(result_.get()));
  for (int row = 0; row < std::ssize(values); ++row)
    values[row] = PQgetvalue(result_.get(), row, column);
  return values;
}

uint64_t Answer::rows_affected() const { return std::atoll(PQcmdTuples(result_.get())); }

Connection::Connection(const std::string& socket_dir, const Address& address, Wait wait)
    : wait_(std::move(wait)), connection_(nullptr, PQfinish) {
  // Whatever a script has set for the database.
  const char* options =
      "-c search_path=public -c default_transaction_read_only=off -c statement_timeout=0 -c "
      "idle_in_transaction_session_timeout=0";
  const std::array<const char*, 7> keys = {"host",    "port", "user", "dbname", "client_encoding",
                                           "options", nullptr};
  const std::array<const char*, 7> values = {socket_dir.c_str(),
                                             PortOf(address.node),
                                             "postgres",
                                             address.database.c_str(),
                                             "UTF8",
                                             options,
                                             nullptr};
  connection_.reset(PQconnectStartParams(keys.data(), values.data(), 0));
  PGconn* connection = connection_.get();
  if (PQstatus(connection) == CONNECTION_BAD) ThrowLost();
  PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
  PQsetNoticeReceiver(connection, [](void*, const PGresult*) {}, nullptr);
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
       state = PQconnectPoll(connection)) {
    if (state == PGRES_POLLING_FAILED) ThrowLost();
    wait_(
        {PQsocket(connection), state == PGRES_POLLING_READING ? short{POLLIN} : short{POLLOUT}, 0});
  }
  PQsetnonblocking(connection, 1);
}

void Connection::ThrowLost() const {
  std::string text = PQerrorMessage(connection_.get());
  text.erase(std::min(text.find('\n'), text.size()));
  // What the server has said at the start of a connection comes only as text.
  constexpr std::string_view kFatal = "FATAL:  ";
  constexpr size_t kCodeBytes = 5;
  if (const size_t at = text.find(kFatal);
      at != std::string::npos &&
      text.find(": ", at + kFatal.size()) == at + kFatal.size() + kCodeBytes) {
    text.erase(0, at + kFatal.size());
    throw SqlError({"FATAL", text.substr(0, kCodeBytes), text.substr(kCodeBytes + 2)}, true);
  }
  throw SqlError({"FATAL", "08006", text}, true);
}

void Connection::Flush() {
  for (int left = 0; (left = PQflush(connection_.get())) != 0;) {
    if (left < 0) ThrowLost();
    wait_({PQsocket(connection_.get()), POLLIN | POLLOUT, 0});
    if (PQconsumeInput(connection_.get()) == 0) ThrowLost();
  }
}

Answer Connection::Next() {
  Flush();
  while (PQisBusy(connection_.get()) != 0) {
    wait_({PQsocket(connection_.get()), POLLIN, 0});
    if (PQconsumeInput(connection_.get()) == 0) ThrowLost();
  }
  return Answer(PQgetResult(connection_.get()));
}

Answer Connection::Execute(const std::string& sql, std::string_view data) {
  PGconn* connection = connection_.get();
  if (PQsendQuery(connection, sql.c_str()) == 0) ThrowLost();
  Answer answer = Next();
  if (PQresultStatus(answer.result_.get()) == PGRES_COPY_IN) {
    // If the server has refused the data meanwhile, these fail and the next result says why.
    PQputCopyData(connection, data.data(), static_cast<int>(data.size()));
    while (PQputCopyEnd(connection, nullptr) == 0) Flush();
    answer = Next();
  }
  const bool failed = PQresultStatus(answer.result_.get()) == PGRES_FATAL_ERROR;
  const Message message = failed ? MessageOf(answer.result_.get()) : Message();
  if (failed && message.code.empty()) ThrowLost();
  if (failed && message.severity != "ERROR") throw SqlError(message, true);
  while (Next().result_) {
  }
  if (failed) throw SqlError(message, false);
  return answer;
}

}  // namespace unplug::fuzz::postgres
