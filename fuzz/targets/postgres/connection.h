// A client's connection, which never blocks: the server moves only while its recorder works.
#pragma once

#include <poll.h>

#include <functional>
#include <memory>

#include "engine/heap/row.h"
#include "fuzz/targets/postgres/message.h"
#include "oracle/contents.h"

struct pg_conn;
struct pg_result;

namespace unplug::fuzz::postgres {

// A server, by its data directory. The standby's may have been promoted.
enum class Node : uint8_t { kPrimary, kStandby };

constexpr const char* PortOf(Node node) { return node == Node::kPrimary ? "5432" : "5433"; }

struct Address {
  Node node{};
  std::string database = "postgres";
};

class SqlError : public std::runtime_error {
 public:
  SqlError(Message message, bool ends_connection)
      : std::runtime_error(message.text),
        message_(std::make_shared<Message>(std::move(message))),
        ends_connection_(ends_connection) {}
  const Message& message() const { return *message_; }
  bool ends_connection() const { return ends_connection_; }

 private:
  std::shared_ptr<const Message> message_;
  bool ends_connection_;
};

class Answer {
 public:
  explicit Answer(pg_result* result);

  // Returns the rows, which have the columns of GeneratedSchema. Their text lies in this object.
  std::vector<engine::Row> Rows() const;
  oracle::Rows Hashes() const;
  // Returns the values of one column, with an empty text for a NULL.
  std::vector<std::string> Column(int column) const;
  uint64_t rows_affected() const;

 private:
  friend class Connection;
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// Errors throw SqlError.
class Connection {
 public:
  // Returns once the descriptor may be ready.
  using Wait = std::function<void(pollfd)>;

  Connection(const std::string& socket_dir, const Address& address, Wait wait);

  // Performs one statement. A COPY FROM STDIN gets the data.
  Answer Execute(const std::string& sql, std::string_view data = {});

 private:
  void Flush();
  Answer Next();
  [[noreturn]] void ThrowLost() const;

  Wait wait_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace unplug::fuzz::postgres
