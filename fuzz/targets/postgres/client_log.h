// What the clients of one life have sent, and what they were told.
#pragma once

#include "fuzz/search/result.h"
#include "oracle/ledger.h"

namespace unplug::fuzz::postgres {

struct Statement {
  std::string client;
  size_t transaction = 0;  // the place of its first statement
  faults::Sequence sent_at = 0;
  std::string sql;    // as psql takes it, with any data
  std::string error;  // that it got
};

// A value, so that each branch can go on with a copy.
struct ClientLog {
  // Returns the statements up to that point, for one session of psql: each transaction stands
  // whole, where it ended.
  std::string Script(faults::Sequence point) const;

  oracle::Ledger ledger;
  std::vector<oracle::Reading> readings;
  std::vector<Statement> statements;
  std::optional<size_t> failed_statement;
  // For each client, when it began each of its operations.
  std::vector<std::vector<faults::Sequence>> operations_begun;
};

}  // namespace unplug::fuzz::postgres
