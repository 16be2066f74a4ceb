// SELECT.
#pragma once

#include <functional>
#include <optional>

#include "engine/session/session.h"
#include "engine/sql/expression.h"

namespace unplug::engine {

// A table and a WHERE, as SELECT, UPDATE and DELETE have them.
struct Source {
  // Without a table there is one row, of no columns.
  Source(Session& session, const PgQuery__RangeVar* from, const SqlNode* where);

  bool Keeps(const Row& row) const { return !condition || condition->Holds(row); }

  TablePtr table;
  Scope scope;
  std::optional<Expression> condition;
};

class Query {
 public:
  using Consumer = std::function<void(const Row&)>;

  // Locks the table and checks the statement. ORDER BY uses about `sort_bytes` of memory.
  Query(Session& session, const PgQuery__SelectStmt& select, size_t sort_bytes);

  const Schema& columns() const { return columns_; }
  // Such a column is given as text.
  bool has_boolean() const { return has_boolean_; }
  // The rows are valid only during the call.
  void Run(const Consumer& consume);

 private:
  struct SortKey {
    Expression value;
    bool descending;
    bool nulls_first;
  };

  void AddTarget(const PgQuery__ResTarget& target);
  void AddOutput(Expression value, std::string name);
  void AddSortKey(const PgQuery__SortBy& sort);
  // Until `visit` returns false.
  void Scan(const std::function<bool(const Row&)>& visit);
  void Project(const Row& row, Row& output) const;
  void RunSorted(uint64_t wanted, const Consumer& consume);

  Session& session_;
  const size_t sort_bytes_;
  Source source_;
  Schema columns_;
  std::vector<Expression> outputs_;
  bool counts_ = false;
  bool has_boolean_ = false;
  std::vector<SortKey> order_;
  uint64_t offset_;
  uint64_t limit_;
};

}  // namespace unplug::engine
