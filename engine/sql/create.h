// CREATE and DROP, for tables and indexes. Each returns its command tag.
#pragma once

#include <string>

#include "engine/sql/source.h"

namespace unplug::engine {

std::string RunCreateTable(Session& session, const PgQuery__CreateStmt& create);
std::string RunCreateTableAs(const Context& context, const PgQuery__CreateTableAsStmt& create);
std::string RunCreateIndex(Session& session, const PgQuery__IndexStmt& create);
// Performs a DROP of tables or of indexes.
std::string RunDrop(Session& session, const PgQuery__DropStmt& drop);

}  // namespace unplug::engine
