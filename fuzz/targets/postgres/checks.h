// The SQL that examines a cluster after its recovery. Each statement is one line, with no
// semicolon. Each row that they print starts with a word that says what it is.
#pragma once

#include <set>

#include "fuzz/targets/postgres/script_parts.h"

namespace unplug::fuzz::postgres {

using Statements = std::vector<std::string>;

// The SQLSTATEs with which the checks report what they find.
inline constexpr const char* kCodeOfUserCheck = "UP001";
inline constexpr const char* kCodeOfBadSequence = "UP002";
// Of the warning with which the writes begin, so that the log tells which errors are theirs.
inline constexpr const char* kCodeBeforeWrites = "25P01";

// Prints which of these things of the ledger's there are, and the rows of the tables. Rolls the
// prepared transactions back, whose locks would keep the other checks out.
Statements PrintContents(const std::set<std::string>& names);
// Prints the rows of the database of this name, when it is connected to.
Statements PrintDatabase(const std::string& name);

// Raises an error unless the user's query returns true, or no rows.
std::string UserCheck(const ScriptPart& query);

// Looks for damage in heaps, maps, indexes and sequences: with `thorough` in the catalogs too, and
// with more keys. Reading a page verifies its checksum.
Statements FindDamage(int major, bool thorough);

// Gives each table new rows and a vacuum. Without `all`, that is only for the generated tables
// among the names.
Statements WriteToTables(const std::set<std::string>& names, bool all);

// Waits until all earlier commits are durable, asynchronous ones too. Returns the WAL's end.
inline constexpr const char* kFlushWal =
    "SELECT pg_logical_emit_message(true, '', ''), set_config('synchronous_commit', 'local', true)";

}  // namespace unplug::fuzz::postgres
