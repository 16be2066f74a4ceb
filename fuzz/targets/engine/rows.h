// The rows that generated clients send, and how the engine's rows look to the oracle.
#pragma once

#include <deque>
#include <string>

#include "engine/session/session.h"
#include "oracle/history.h"

namespace unplug::fuzz {

oracle::RowHash HashOf(const engine::Row& row);

// Scans every table, in a transaction of its own.
oracle::Contents ScanAll(engine::Session& session);

// Of every generated table: (id bigint NOT NULL, n int DEFAULT 7, body text).
engine::Schema GeneratedSchema();

// Makes rows with ids that no other row of the run has.
class RowMaker {
 public:
  RowMaker();

  // Its text, of `min_bytes` to `max_bytes`, is full of what COPY must escape, and is ours.
  engine::Row Make(faults::Random& random, uint32_t min_bytes, uint32_t max_bytes);

  // Notes that a client is about to send this row.
  oracle::RowHash Send(const engine::Row& row);
  void Send(oracle::RowHash row, uint64_t label) { sent_.emplace(row, label); }
  const oracle::SentRows& sent() const { return sent_; }

 private:
  std::string text_;
  int64_t last_id_ = 0;
  oracle::SentRows sent_;
};

}  // namespace unplug::fuzz
