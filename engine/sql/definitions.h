// The parts of statements that define something: a table's columns, and COPY's options.
#pragma once

#include "engine/copy/copy_options.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {

Schema SchemaOf(const PgQuery__CreateStmt& create);
CopyOptions CopyOptionsOf(const PgQuery__CopyStmt& copy);

// The same from the text between the brackets, such as "a int, b text" and "FORMAT csv, HEADER".
// The text is only parsed, never run.
Schema ParseColumns(const std::string& columns);
CopyOptions ParseCopyOptions(const std::string& options);

}  // namespace unplug::engine
