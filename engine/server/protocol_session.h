// A client's queries, simple and extended.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/server/host.h"
#include "engine/server/results.h"
#include "engine/sql/interpreter.h"

namespace unplug::engine {

class ProtocolSession final : private SqlClient {
 public:
  // For each client.
  static constexpr size_t kMaxPrepared = 10'000;
  // Of rows that an Execute had no room for.
  static constexpr size_t kMaxHeldBytes = size_t{64} << 20;

  ProtocolSession(Host& host, uint32_t client, Wire& wire);

  // Both throw the errors that end the connection.
  void Begin(const std::vector<std::pair<std::string, std::string>>& settings);
  // Reads and answers one message. False if the client has left.
  bool AnswerNext();

 private:
  struct Prepared {
    Statement statement;
    std::vector<int64_t> oids;
    Parameters parameters;  // without values
    std::optional<ResultColumns> columns;
  };
  struct Portal {
    std::shared_ptr<const Prepared> prepared;
    Parameters parameters;
    ResultFormat format;
    std::optional<std::string> tag;  // once it has run
    std::deque<Message> held;
  };
  class Input;
  class Output;
  enum class Copying : uint8_t { kNo, kIn, kOut };

  void Handle(const Message& message);
  void SendReady();
  void RunQuery(const std::string& text);
  std::string RunStatement(const Statement& statements, size_t index, Parameters& parameters);
  void Deallocate(const std::string& name);
  void ForgetPortal(const std::string& name);
  void ForgetPortalsOutsideTransaction();

  void Parse(Fields fields);
  void Bind(Fields fields);
  void Describe(Fields fields);
  void Execute(Fields fields);
  void Close(Fields fields);
  const std::shared_ptr<const Prepared>& FindPrepared(const std::string& name) const;
  Portal& FindPortal(const std::string& name);

  // Reads the next bytes of COPY's data, and returns false at their end.
  bool ReadCopyData();
  void BeginCopy(Copying direction);

  void OnColumns(const ResultColumns& columns) override;
  void OnRow(const Row& row) override;
  void OnCopy(CopyFormat format, size_t columns) override;
  std::unique_ptr<CopyInput> OpenInput(const std::string& path) override;
  std::unique_ptr<CopyOutput> OpenOutput(const std::string& path) override;

  Host& host_;
  const uint32_t client_;
  Wire& wire_;
  Interpreter interpreter_;
  const Host::ConnectionSlot slot_;
  std::map<std::string, std::shared_ptr<const Prepared>> prepared_;
  std::map<std::string, Portal> portals_;
  Message message_;
  bool skipping_ = false;  // to the next Sync, after an error

  // Of the running statement.
  Portal* portal_ = nullptr;
  ResultFormat simple_format_;
  uint64_t rows_left_ = 0;
  size_t held_bytes_ = 0;
  Copying copying_ = Copying::kNo;
  bool binary_copy_ = false;
  size_t copy_columns_ = 0;
  Message copy_data_;
};

}  // namespace unplug::engine
