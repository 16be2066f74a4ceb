#include "engine/sql/create.h"

#include <pg_query.h>

#include <algorithm>

#include "engine/sql/definitions.h"
#include "engine/sql/modify.h"
#include "engine/sql/query.h"

namespace unplug::engine {
namespace {

Persistence PersistenceOf(const PgQuery__RangeVar& table) {
  if (*table.relpersistence == 't') return Persistence::kTemporary;
  return *table.relpersistence == 'u' ? Persistence::kUnlogged : Persistence::kLogged;
}

// Returns a free name for the index, as PostgreSQL would choose it.
std::string NameFor(Session& session, const Table& table, const Index& index, const char* ending) {
  std::string stem = table.name;
  for (const size_t column :
       index.kind == Index::Kind::kPrimaryKey ? std::vector<size_t>() : index.columns) {
    stem += "_" + table.schema[column].name;
  }
  for (int number = 0;; ++number) {
    const std::string suffix =
        number == 0 ? fmt::format("_{}", ending) : fmt::format("_{}{}", ending, number);
    size_t length = std::min(stem.size(), kMaxNameBytes - suffix.size());
    while ((stem[length] & 0xc0) == 0x80) --length;
    std::string name = stem.substr(0, length) + suffix;
    if (table.FindIndex(name) == nullptr && !session.IsNameTaken(name, table.persistence))
      return name;
  }
}

// libpg_query gives the strategy as a word up to version 15, and then as an enum.
bool IsByRange(const PgQuery__PartitionSpec& partitioning) {
#if PG_VERSION_NUM >= 160000
  return partitioning.strategy == PG_QUERY__PARTITION_STRATEGY__PARTITION_STRATEGY_RANGE;
#else
  return partitioning.strategy == std::string_view("range");
#endif
}

size_t PartitionKeyOf(const PgQuery__PartitionSpec& partitioning, const Schema& schema) {
  if (!IsByRange(partitioning)) throw Unsupported("partitioning other than by RANGE");
  if (partitioning.n_part_params != 1) throw Unsupported("a partition key of several columns");
  const PgQuery__PartitionElem& key = *partitioning.part_params[0]->partition_elem;
  if (key.expr != nullptr) throw Unsupported("an expression as a partition key");
  AllowOnly(key.base, {"name"});
  return ResolveColumns(schema, {key.name})[0];
}

std::string BoundOf(SqlNodes values, const Column& column) {
  if (values.size() != 1)
    throw Error(ErrorCode::kBadTableDefinition, "FROM and TO must each have exactly one value");
  if (values[0]->node_case == PG_QUERY__NODE__NODE_COLUMN_REF) {
    const std::string word = StringOf(values[0]->column_ref->fields[0]);
    if (word == "minvalue" || word == "maxvalue")
      return std::string(word == "minvalue" ? kLeastKey : kGreatestKey);
  }
  const Expression bound = Expression::Assignment(*values[0], {}, column);
  if (bound.Evaluate({}).is_null())
    throw Error(ErrorCode::kBadDefinition, "a partition's bound cannot be NULL");
  return KeyOf(bound.Evaluate({}));
}

void DefinePartition(Session& session, const PgQuery__CreateStmt& create, Table& table) {
  if (create.n_table_elts > 0) throw Unsupported("a column list with PARTITION OF");
  if (create.partspec != nullptr) throw Unsupported("a partition that is partitioned itself");
  AllowOnly(create.base, {"relation", "inh_relations", "partbound", "if_not_exists"});
  session.RequireWritable();
  const TablePtr parent = session.OpenTable(
      TableNameIn(session, create.inh_relations[0]->range_var), TableLockMode::kExclusive);
  if (!parent->is_partitioned())
    throw Error(ErrorCode::kBadDefinition, "\"{}\" is not partitioned", parent->name);
  const PgQuery__PartitionBoundSpec& bounds = *create.partbound;
  if (bounds.is_default != 0) throw Unsupported("a DEFAULT partition");
  if (*bounds.strategy != 'r')
    throw Error(ErrorCode::kBadTableDefinition,
                "a range partition needs FOR VALUES FROM ... TO ...");
  const Column& key = parent->schema[*parent->partition_key];
  table.parent = parent->name;
  table.lower_bound = BoundOf({bounds.lowerdatums, bounds.n_lowerdatums}, key);
  table.upper_bound = BoundOf({bounds.upperdatums, bounds.n_upperdatums}, key);
}

// Locks the name, so that the answer holds.
bool IsTaken(Session& session, const std::string& name, Persistence persistence) {
  session.RequireWritable();
  if (persistence != Persistence::kTemporary) session.FindTable(name, TableLockMode::kExclusive);
  return session.IsNameTaken(name, persistence);
}

}  // namespace

std::string RunCreateTable(Session& session, const PgQuery__CreateStmt& create) {
  Table table{TableNameOf(create.relation), {}, PersistenceOf(*create.relation)};
  if (create.if_not_exists != 0 && IsTaken(session, table.name, table.persistence))
    return "CREATE TABLE";
  if (create.partbound != nullptr) {
    DefinePartition(session, create, table);
  } else {
    AllowOnly(create.base, {"relation", "table_elts", "partspec", "if_not_exists"});
    std::vector<Index> keys;
    table.schema = SchemaOf(create, keys);
    if (create.partspec != nullptr)
      table.partition_key = PartitionKeyOf(*create.partspec, table.schema);
    for (Index& key : keys) {
      if (key.name.empty())
        key.name =
            NameFor(session, table, key, key.kind == Index::Kind::kPrimaryKey ? "pkey" : "key");
      table.indexes.push_back(std::move(key));
    }
  }
  session.CreateTable(std::move(table));
  return "CREATE TABLE";
}

std::string RunCreateTableAs(const Context& context, const PgQuery__CreateTableAsStmt& create) {
  if (create.objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
    throw Unsupported("a materialized view");
  if (create.query->node_case != PG_QUERY__NODE__NODE_SELECT_STMT) throw Unsupported(*create.query);
  AllowOnly(create.into->base, {"rel"});
  Session& session = context.session;
  session.RequireWritable();
  Query query(context, *create.query->select_stmt);
  if (query.has_boolean()) throw Unsupported("a boolean column");
  Table table{TableNameOf(create.into->rel), query.columns(), PersistenceOf(*create.into->rel)};
  if (create.if_not_exists != 0 && IsTaken(session, table.name, table.persistence))
    return "CREATE TABLE AS";
  if (const TablePtr source = query.whole_table())
    return fmt::format("SELECT {}", session.CloneTable(std::move(table), source));
  TableWriter writer =
      session.Writer(session.CreateTable(std::move(table)), HeapInserter::Mode::kBulk);
  const uint64_t rows = query.Run([&](const Row& row) { WriteRow(writer, row); });
  writer.Finish();
  return fmt::format("SELECT {}", rows);
}

std::string RunCreateIndex(Session& session, const PgQuery__IndexStmt& create) {
  if (create.where_clause != nullptr) throw Unsupported("a partial index");
  AllowOnly(create.base,
            {"idxname", "relation", "access_method", "index_params", "unique", "if_not_exists"});
  if (create.access_method != std::string_view("btree"))
    throw Unsupported("an index other than a B-tree");
  session.RequireWritable();
  const TablePtr table =
      session.OpenTable(TableNameIn(session, create.relation), TableLockMode::kExclusive);
  Index index{create.idxname, {}, create.unique != 0 ? Index::Kind::kUnique : Index::Kind::kPlain};
  for (const SqlNode* part : SqlNodes(create.index_params, create.n_index_params)) {
    if (part->index_elem->expr != nullptr) throw Unsupported("an index on an expression");
    // No result is taken in an index's order, so the direction makes no difference.
    AllowOnly(part->index_elem->base, {"name", "ordering", "nulls_ordering"});
    index.columns.push_back(ResolveColumns(table->schema, {part->index_elem->name})[0]);
  }
  if (index.name.empty()) index.name = NameFor(session, *table, index, "idx");
  if (create.if_not_exists == 0 || !IsTaken(session, index.name, table->persistence))
    session.CreateIndex(table->name, index);
  return "CREATE INDEX";
}

std::string RunDrop(Session& session, const PgQuery__DropStmt& drop) {
  const bool of_tables = drop.remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE;
  session.RequireWritable();
  std::vector<std::string> names;
  for (const SqlNode* object : SqlNodes(drop.objects, drop.n_objects)) {
    const std::string name = TableNameOf(SqlNodes(object->list->items, object->list->n_items));
    if (object->list->n_items > 1) RefuseIfHidden(session, name);
    const bool is_table = std::ranges::count(session.TableNames(), name) > 0;
    if (of_tables ? !is_table && session.PeekOwnerOfIndex(name) : is_table) {
      throw Error(ErrorCode::kWrongKind, "\"{}\" is not {}", name,
                  of_tables ? "a table; use DROP INDEX" : "an index; use DROP TABLE");
    }
    if (of_tables && !is_table && drop.missing_ok == 0)
      session.OpenTable(name, TableLockMode::kExclusive);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  for (const std::string& name : names) {
    try {
      of_tables ? session.DropTable(name) : session.DropIndex(name);
    } catch (const Error& error) {
      // A partition may have gone with its parent, earlier in the list.
      const bool excused = drop.missing_ok != 0 || (of_tables && &name != names.data());
      if (!excused ||
          error.code() != (of_tables ? ErrorCode::kNoSuchTable : ErrorCode::kNoSuchObject))
        throw;
    }
  }
  return of_tables ? "DROP TABLE" : "DROP INDEX";
}

}  // namespace unplug::engine
