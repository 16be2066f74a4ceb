// What the clients of one life have sent, and what they were told.
#pragma once

#include "fuzz/search/result.h"
#include "fuzz/targets/postgres/connection.h"
#include "oracle/ledger.h"

namespace unplug::fuzz::postgres {

// The lines of a script at which the server goes down, and starts again.
inline constexpr std::string_view kKillLine = "-- Here the server is killed.\n";
inline constexpr std::string_view kPowerLossLine = "-- Here the power fails.\n";
inline constexpr std::string_view kRestartLine = "-- Here the server is shut down cleanly.\n";

struct Statement {
  std::string client;
  size_t transaction = 0;  // the place of its first statement
  faults::Sequence sent_at = 0;
  std::string sql;    // as psql takes it, with any data
  std::string error;  // that it got
  std::string database = "postgres";
  bool is_on_standby = false;
};

// A value, so that each branch can go on with a copy.
struct ClientLog {
  // Adds a line of comment to the script.
  void Remark(faults::Sequence at, std::string_view line);
  // Returns the statements up to that point, for one session of psql: each transaction stands
  // whole, where it ended.
  std::string Script(faults::Sequence point) const;

  // Returns what a crash of the writer before this point may leave.
  oracle::Ledger OfWriter(faults::Sequence point) const;
  // Returns what the standby may hold at this point, if it has all that it was known to have at the
  // other.
  oracle::Ledger OfStandby(faults::Sequence point, faults::Sequence known_at) const;

  oracle::Ledger ledger;
  // Dropping a database or a tablespace removes files before it commits. So from the entry at which
  // that is sent, nothing is asked of it.
  std::map<std::string, faults::Sequence> retired;
  // The standby has had the commits that were answered before the first entry, since the second.
  std::vector<std::pair<faults::Sequence, faults::Sequence>> replicated;
  faults::Sequence promoted_at = faults::kNever;  // from then on, the standby is the writer
  bool commits_are_asynchronous = false;
  size_t most_prepared = 0;  // transactions that the server takes

  std::vector<oracle::Reading> readings;
  std::vector<Statement> statements;
  std::optional<size_t> failed_statement;
  // For each client, when it began each of its operations.
  std::vector<std::vector<faults::Sequence>> operations_begun;
};

}  // namespace unplug::fuzz::postgres
