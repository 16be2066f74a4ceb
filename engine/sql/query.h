// SELECT.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/sql/source.h"

namespace unplug::engine {

// A boolean's values are the texts t and f.
struct ResultColumn {
  std::string name;
  Expression::Type type;
  friend bool operator==(const ResultColumn&, const ResultColumn&) = default;
};
using ResultColumns = std::vector<ResultColumn>;

class Query {
 public:
  using Consumer = std::function<void(const Row&)>;

  // Locks the table and checks the statement.
  Query(const Context& context, const PgQuery__SelectStmt& select);

  const ResultColumns& result_columns() const { return result_columns_; }
  // Returns the result's columns, which are like a table's, with text for a boolean.
  const Schema& columns() const { return columns_; }
  bool has_boolean() const;
  // Returns the table, if the query asks for just all that it holds.
  TablePtr whole_table() const { return takes_all_ ? source_.table : nullptr; }

  // The rows are valid only during the call. Returns their number.
  uint64_t Run(const Consumer& consume);

 private:
  struct SortKey {
    Expression value;
    bool descending;
    bool nulls_first;
  };

  // Takes a select list that is one call of a known function, and returns whether it was one.
  bool TakeFunction(const PgQuery__ResTarget& target);
  Value CallFunction();
  void AddTarget(const PgQuery__ResTarget& target);
  void AddOutput(Expression value, std::string name);
  void AddSortKey(const PgQuery__SortBy& sort);
  // Visits each row, until `visit` returns false.
  void Scan(const std::function<bool(const Row&)>& visit);
  void Project(const Row& row, Row& output) const;
  void RunSorted(uint64_t wanted, const Consumer& consume);

  const Context& context_;
  Source source_;
  Schema columns_;
  ResultColumns result_columns_;
  std::vector<Expression> outputs_;
  std::string function_;
  bool takes_all_ = false;
  std::vector<SortKey> order_;
  uint64_t offset_;
  uint64_t limit_;
};

}  // namespace unplug::engine
