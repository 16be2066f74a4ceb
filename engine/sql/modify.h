// INSERT, UPDATE and DELETE. Each returns its number of rows.
#pragma once

#include "engine/sql/source.h"

namespace unplug::engine {

uint64_t RunInsert(const Context& context, const PgQuery__InsertStmt& insert);
uint64_t RunUpdate(const Context& context, const PgQuery__UpdateStmt& update);
uint64_t RunDelete(const Context& context, const PgQuery__DeleteStmt& removal);

// Adds a row, and writes what has gathered once that is much. With a unique index it writes at
// once, so that a statement fails for its first bad row.
void WriteRow(TableWriter& writer, const Row& row);

}  // namespace unplug::engine
