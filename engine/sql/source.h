// Where a statement gets its rows.
#pragma once

#include <optional>

#include "engine/sql/expression.h"
#include "engine/sql/reports.h"

namespace unplug::engine {

// Throws for a name with a schema, which would otherwise be taken for the temporary table's.
void RefuseIfHidden(const Session& session, const std::string& name);
// Returns the name of a table that is to be there already.
std::string TableNameIn(const Session& session, const PgQuery__RangeVar* table);

// What a statement runs in.
struct Context {
  Scope ScopeOf(std::string table = {}, Schema columns = {}) const {
    return {std::move(table), std::move(columns), &parameters};
  }
  TablePtr Open(const PgQuery__RangeVar* table) const {
    return only_checks() ? session.PeekTable(TableNameIn(session, table))
                         : session.OpenTable(TableNameIn(session, table));
  }
  // Whether it is only being prepared, and so takes no lock and no snapshot.
  bool only_checks() const { return !parameters.bound; }

  Session& session;
  Parameters& parameters;
  size_t sort_bytes;  // about the memory that ORDER BY uses
};

// A table and a WHERE, as SELECT, UPDATE and DELETE have them.
struct Source {
  enum class Use : uint8_t { kRead, kWrite };

  // Opens the rows of a query. Without a table there is one row, of no columns.
  Source(const Context& context, const PgQuery__RangeVar* from, const SqlNode* where, Use use);

  bool Keeps(const Row& row) const { return !condition || condition->Holds(row); }

  TablePtr table;
  std::optional<Report> report;
  Scope scope;
  std::optional<Expression> condition;
  ColumnRanges ranges;  // that the condition implies
};

}  // namespace unplug::engine
