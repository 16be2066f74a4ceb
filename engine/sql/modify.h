// INSERT, UPDATE and DELETE.
#pragma once

#include "engine/session/session.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {

void RunInsert(Session& session, const PgQuery__InsertStmt& insert);
void RunUpdate(Session& session, const PgQuery__UpdateStmt& update);
void RunDelete(Session& session, const PgQuery__DeleteStmt& removal);

}  // namespace unplug::engine
