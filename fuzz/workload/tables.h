// The tables that generated clients make. A table's name says what kind it is, so that the model
// need not take the engine's word for it.
#pragma once

#include <string>
#include <vector>

#include "engine/catalog/table.h"
#include "faults/model/hash.h"
#include "oracle/contents.h"

namespace unplug::fuzz {

// The n at which each partition but the first begins.
inline constexpr std::array<int64_t, 2> kPartitionBounds = {0, 200'000};

// The bits of a knob.
inline constexpr uint64_t kUnloggedTables = 1;
inline constexpr uint64_t kPartitionedTables = 2;
inline constexpr uint64_t kTemporaryTables = 4;

// Draws the name of a plain table, or of one of the lasting `kinds`.
std::string DrawTableName(uint64_t number, uint64_t kinds, faults::Random& random);
std::string TemporaryTableName(uint64_t client);

format::Persistence PersistenceOf(const std::string& table);
bool IsPartitioned(const std::string& table);
// Returns a partition's parent, or else the table itself.
std::string RootOf(const std::string& table);
// Returns the table, and then its partitions.
std::vector<std::string> FamilyOf(const std::string& table);
// Returns the partition of a partitioned table that takes a row with this n.
std::string PartitionFor(const std::string& table, int64_t n);

// Returns the definition of any member of a family. All have the generated schema.
engine::Table DefinitionOf(const std::string& table);
// Draws a unique index that starts with id, or one on n, or if `on_text` allows it one on body.
engine::Index DrawIndex(const std::string& table, bool on_text, faults::Random& random);

// Moves the rows of the unlogged tables out.
oracle::Contents TakeUnloggedRows(oracle::Contents& contents);

}  // namespace unplug::fuzz
