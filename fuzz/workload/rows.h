// The rows that generated clients send, and how the engine's rows look to the oracle.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <unordered_map>

#include "engine/session/session.h"
#include "oracle/commit_history.h"

namespace unplug::fuzz {

oracle::RowHash HashOf(const engine::Row& row);

// Scans every table, in a transaction of its own. A partitioned table comes out empty, and so does
// an unlogged one on a standby.
oracle::Contents ScanAll(engine::Session& session,
                         const std::function<void()>& after_each_row = {});

// Two rows that no client sends. The second needs a page to itself.
engine::Row RowAfterRecovery();
engine::Row WideRowAfterRecovery();
// Commits the row to each generated table that takes it, or to a new one. Returns the contents
// afterwards.
oracle::Contents DoNewWork(engine::Session& session, oracle::Contents contents,
                           const engine::Row& row = RowAfterRecovery());

// Returns the schema of every generated table: (id bigint NOT NULL, n int DEFAULT 7, body text).
engine::Schema GeneratedSchema();
inline constexpr size_t kIdColumn = 0;
inline constexpr size_t kNumberColumn = 1;
inline constexpr size_t kBodyColumn = 2;
// The longest text of a row that has an n: beside it are the NULL bits, two integers and its
// length.
inline constexpr size_t kMaxBodyBytes = format::kMaxRowBytes - (1 + 8 + 4 + 2);

// Makes rows with ids that no other row of the run has.
class RowMaker {
 public:
  // One row in `edge_odds` has a value at the edge of what the engine takes or COPY can spell.
  explicit RowMaker(uint64_t edge_odds = 0) : edge_odds_(edge_odds) {}

  // Makes a new row. Its text, of `min_bytes` to `max_bytes`, is full of what COPY must escape.
  // With `needs_number` its n is not NULL.
  engine::Row Make(faults::Random& random, uint32_t min_bytes, uint32_t max_bytes,
                   bool needs_number = false);

  // Returns the first of so many ids, for rows that are made elsewhere.
  int64_t TakeIds(int64_t count) { return std::exchange(last_id_, last_id_ + count) + 1; }

  // Notes that a client is about to send this row.
  oracle::RowHash Send(const engine::Row& row);
  void Send(oracle::RowHash row, uint64_t label) { sent_.emplace(row, label); }
  const oracle::SentRows& sent() const { return sent_; }

  // Returns the id and the n of a generated row that was sent.
  const std::array<engine::Value, 2>& KeysOf(oracle::RowHash row) const { return keys_.at(row); }

 private:
  uint64_t edge_odds_;
  std::unordered_map<oracle::RowHash, std::array<engine::Value, 2>> keys_;
  int64_t last_id_ = 0;
  oracle::SentRows sent_;
};

}  // namespace unplug::fuzz
