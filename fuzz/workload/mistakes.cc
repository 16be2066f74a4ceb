#include "fuzz/workload/mistakes.h"

#include "engine/session/cursor.h"
#include "fuzz/workload/rows.h"
#include "fuzz/workload/tables.h"
#include "oracle/violation.h"

namespace unplug::fuzz {
namespace {

using engine::CopyFormat;
using engine::CopyOptions;
using engine::Table;
using engine::Value;
using enum engine::ErrorCode;

// No generated table has this name.
constexpr const char* kName = "mistake";

template <typename Subject>
struct Slip {
  const char* description;
  engine::ErrorCode refusal;
  std::function<void(Subject&)> edit;
};

engine::Schema Columns(size_t count) {
  engine::Schema schema;
  while (schema.size() < count) schema.push_back({fmt::format("c{}", schema.size())});
  return schema;
}

Mistake BadTable(engine::Session& session, faults::Random& random) {
  const std::string long_name(engine::kMaxNameBytes + 1, 'x');
  const Slip<Table> slip = random.Pick(std::vector<Slip<Table>>{
      {"no column", kLimit, [](Table& table) { table.schema.clear(); }},
      {"too many columns", kLimit,
       [](Table& table) { table.schema = Columns(engine::kMaxColumns + 1); }},
      {"a column twice", kDuplicateColumn, [](Table& table) { table.schema[2].name = "id"; }},
      {"a long name", kLimit, [=](Table& table) { table.name = long_name; }},
      {"a long name for a column", kLimit, [=](Table& table) { table.schema[1].name = long_name; }},
      {"an index of no column", kLimit, [](Table& table) { table.indexes = {{"none"}}; }},
      {"an index of its own name", kDuplicateTable,
       [](Table& table) { table.indexes = {{kName, {0}}}; }},
      {"two indexes of one name", kDuplicateTable,
       [](Table& table) { table.indexes = {{"twice", {0}}, {"twice", {1}}}; }},
      {"partitions, and unlogged", kUnsupported,
       [](Table& table) {
         table.partition_key = kNumberColumn;
         table.persistence = format::Persistence::kUnlogged;
       }},
      {"partitions, and a unique index without their key", kUnsupported, [](Table& table) {
         table.partition_key = kNumberColumn;
         table.indexes = {{"unique", {kIdColumn}, engine::Index::Kind::kUnique}};
       }}});
  return {fmt::format("a table with {}", slip.description), slip.refusal, [&session, slip] {
            Table table{kName, GeneratedSchema()};
            slip.edit(table);
            session.CreateTable(std::move(table));
          }};
}

Mistake BadPartition(engine::Session& session, const Table& parent, faults::Random& random) {
  const auto key = [](int64_t n) { return engine::KeyOf(Value::Integer(n)); };
  const int64_t low = random.Pick(kPartitionBounds) - static_cast<int64_t>(random.Below(2));
  const int64_t high = low + static_cast<int64_t>(random.Below(3)) - 1;
  const Table partition{
      .name = kName, .parent = parent.name, .lower_bound = key(low), .upper_bound = key(high)};
  // A generated table is not partitioned, or else its partitions leave no room for another.
  return {"a partition that does not fit", kBadDefinition,
          [&session, partition] { session.CreateTable(partition); }};
}

Mistake BadRow(engine::Session& session, const engine::TablePtr& table, faults::Random& random) {
  static const std::string kTooLong(kMaxBodyBytes + 1, 'x');
  const Slip<engine::Row> slip = random.Pick(std::vector<Slip<engine::Row>>{
      {"no id", kNotNull, [](engine::Row& row) { row[kIdColumn] = Value(); }},
      {"a number too large", kOutOfRange,
       [](engine::Row& row) { row[kNumberColumn] = Value::Integer(int64_t{INT32_MAX} + 1); }},
      {"a number too small", kOutOfRange,
       [](engine::Row& row) { row[kNumberColumn] = Value::Integer(int64_t{INT32_MIN} - 1); }},
      {"one byte too many", kLimit,
       [](engine::Row& row) { row[kBodyColumn] = Value::Text(kTooLong); }}});
  return {fmt::format("a row with {}", slip.description), slip.refusal, [&session, &table, slip] {
            engine::Row row = RowAfterRecovery();
            slip.edit(row);
            engine::RowBatch batch;
            batch.Add(table->schema, row);
            session.Insert(table, batch);
          }};
}

Mistake BadCopyOut(engine::Session& session, const engine::TablePtr& table,
                   faults::Random& random) {
  const CopyFormat csv = CopyFormat::kCsv;
  const CopyFormat binary = CopyFormat::kBinary;
  const CopyOptions options = random.Pick(
      std::vector<CopyOptions>{{.freeze = true},
                               {.default_marker = "d"},
                               {.header = engine::CopyHeader::kMatch},
                               {.quote = "'"},
                               {.escape = "'"},
                               {.delimiter = ""},
                               {.delimiter = "\r"},
                               {.delimiter = "a"},
                               {.null = "a\tb"},
                               {.format = csv, .delimiter = "\""},
                               {.format = csv, .null = "\""},
                               {.format = binary, .delimiter = ";"},
                               {.format = binary, .null = ""},
                               {.format = binary, .header = engine::CopyHeader::kPresent}});
  return {"COPY TO with options that do not go together", kBadOption, [&session, &table, options] {
            engine::MemoryOutput output;
            session.CopyTo(table, options, output);
          }};
}

Mistake Untimely(engine::Session& session, const engine::TablePtr& table, faults::Random& random) {
  if (random.OneIn(4))
    return {"the promotion of a primary", kWrongState, [&] { session.database().Promote(); }};
  const bool truncates = random.OneIn(2);
  return {"a change to a table under its own cursor", kInUse, [&session, &table, truncates] {
            const engine::Cursor cursor(session, table);
            truncates ? session.TruncateTable(table->name) : session.DropTable(table->name);
          }};
}

}  // namespace

Mistake DrawMistake(engine::Session& session, const engine::TablePtr& table,
                    faults::Random& random) {
  switch (random.Below(7)) {
    case 0:
    case 1:
      return BadTable(session, random);
    case 2:
      return BadPartition(session, *table, random);
    case 3:
      return BadRow(session, table, random);
    case 4:
    case 5:
      return BadCopyOut(session, table, random);
    default:
      return Untimely(session, table, random);
  }
}

Mistake DrawWriteOnStandby(engine::Session& session, faults::Random& random) {
  return {
      "a change on a standby", kReadOnly,
      random.Pick(std::vector<std::function<void()>>{
          [&] { session.CreateTable(kName, GeneratedSchema()); }, [&] { session.DropTable(kName); },
          [&] { session.DropIndex(kName); }, [&] { session.VacuumAll({}); }})};
}

void ExpectRefusal(const Mistake& mistake) {
  try {
    mistake.make();
  } catch (const engine::Error& error) {
    if (error.code() == mistake.refusal) return;
    throw;
  }
  throw oracle::Violation("assertion", "the engine accepts {}", mistake.description);
}

}  // namespace unplug::fuzz
