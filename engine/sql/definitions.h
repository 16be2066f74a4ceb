// The parts of statements that define something: a table's columns, and COPY's options.
#pragma once

#include "engine/catalog/table.h"
#include "engine/copy/copy_options.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {

// Adds the PRIMARY KEY and UNIQUE constraints to `keys`, with no name unless they are given one.
Schema SchemaOf(const PgQuery__CreateStmt& create, std::vector<Index>& keys);
CopyOptions CopyOptionsOf(const PgQuery__CopyStmt& copy);

// These two read the same from the text between the brackets, such as "a int, b text" and "FORMAT
// csv, HEADER". The text is only parsed, never run.
Schema ParseColumns(const std::string& columns);
CopyOptions ParseCopyOptions(const std::string& options);

}  // namespace unplug::engine
