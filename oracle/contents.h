// What a database holds, in the terms in which the clients' commits, the oracle's replay and the
// engine's scans are compared.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "faults/model/hash.h"

namespace unplug::oracle {

// Stands for a row's values.
using RowHash = uint64_t;

class RowHasher {
 public:
  void AddNull() { hash_ = faults::Mix(hash_, 0); }
  void AddInteger(int64_t value) { hash_ = faults::Mix(hash_ + 1, static_cast<uint64_t>(value)); }
  void AddText(std::string_view text) { hash_ = faults::Mix(hash_ + 2, faults::Hash(text)); }
  RowHash hash() const { return hash_; }

 private:
  RowHash hash_ = 0;
};

// A multiset, in any order.
using Rows = std::vector<RowHash>;
using Contents = std::map<std::string, Rows>;

// Returns a digest that is the same for equal multisets, and is the sum of its parts' digests.
uint64_t Digest(const Rows& rows);
uint64_t Digest(const Contents& contents);
uint64_t TableDigest(const std::string& name, uint64_t rows_digest);

// Returns the rows that `from` has more often than `other`, sorted.
Rows Without(Rows from, Rows other);

// Every row that a client has sent, with a number by which messages call it.
using SentRows = std::unordered_map<RowHash, uint64_t>;

// Returns words such as "5 rows (1-4, 9)".
std::string DescribeRows(const Rows& rows, const SentRows& sent);
std::string Describe(const Contents& contents, const SentRows& sent);

}  // namespace unplug::oracle
