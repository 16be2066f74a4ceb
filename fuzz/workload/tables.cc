#include "fuzz/workload/tables.h"

#include <algorithm>

#include "engine/index/key.h"
#include "fuzz/workload/rows.h"

namespace unplug::fuzz {
namespace {

using engine::Index;
using format::Persistence;

}  // namespace

std::string DrawTableName(uint64_t number, uint64_t kinds, faults::Random& random) {
  std::string letters = "t";
  if ((kinds & kUnloggedTables) != 0) letters += 'u';
  if ((kinds & kPartitionedTables) != 0) letters += "pp";
  return fmt::format("{}{}", letters.size() == 1 ? letters[0] : random.Pick(letters), number);
}

std::string TemporaryTableName(uint64_t client) { return fmt::format("s{}", client); }

Persistence PersistenceOf(const std::string& table) {
  if (table.starts_with('u')) return Persistence::kUnlogged;
  return table.starts_with('s') ? Persistence::kTemporary : Persistence::kLogged;
}

bool IsPartitioned(const std::string& table) {
  return table.starts_with('p') && RootOf(table) == table;
}

std::string RootOf(const std::string& table) { return table.substr(0, table.find('_')); }

std::vector<std::string> FamilyOf(const std::string& table) {
  std::vector<std::string> family = {table};
  for (size_t i = 0; IsPartitioned(table) && i <= kPartitionBounds.size(); ++i)
    family.push_back(fmt::format("{}_{}", table, i));
  return family;
}

std::string PartitionFor(const std::string& table, int64_t n) {
  return fmt::format("{}_{}", table,
                     std::ranges::upper_bound(kPartitionBounds, n) - kPartitionBounds.begin());
}

engine::Table DefinitionOf(const std::string& table) {
  engine::Table definition{table, GeneratedSchema(), PersistenceOf(table)};
  if (IsPartitioned(table)) definition.partition_key = kNumberColumn;
  if (RootOf(table) == table) return definition;
  const size_t number = table.back() - '0';
  const auto bound = [](size_t i) {
    return engine::KeyOf(engine::Value::Integer(kPartitionBounds.at(i)));
  };
  definition.parent = RootOf(table);
  definition.lower_bound = number == 0 ? std::string(engine::kLeastKey) : bound(number - 1);
  definition.upper_bound =
      number == kPartitionBounds.size() ? std::string(engine::kGreatestKey) : bound(number);
  return definition;
}

Index DrawIndex(const std::string& table, bool on_text, faults::Random& random) {
  if (on_text && random.OneIn(4)) return {table + " by body", {kBodyColumn}};
  if (random.OneIn(2)) return {table + " by n", {kNumberColumn}};
  Index index{table + " by id", {kIdColumn}, Index::Kind::kUnique};
  if (IsPartitioned(table)) index.columns.push_back(kNumberColumn);
  return index;
}

oracle::Contents TakeUnloggedRows(oracle::Contents& contents) {
  oracle::Contents taken;
  for (auto& [name, rows] : contents) {
    if (PersistenceOf(name) == Persistence::kUnlogged) taken[name] = std::exchange(rows, {});
  }
  return taken;
}

}  // namespace unplug::fuzz
