#include "engine/sql/modify.h"

#include "engine/copy/value_text.h"
#include "engine/sql/query.h"

namespace unplug::engine {
namespace {

constexpr size_t kBatchBytes = size_t{256} * 1024;

std::vector<size_t> TargetColumns(const Schema& schema, SqlNodes targets) {
  std::vector<std::string> names;
  for (const SqlNode* target : targets) {
    AllowOnly(target->res_target->base, {"name", "val"});
    names.emplace_back(target->res_target->name);
  }
  return ResolveColumns(schema, names);
}

}  // namespace

void RunInsert(Session& session, const PgQuery__InsertStmt& insert) {
  AllowOnly(insert.base, {"relation", "cols", "select_stmt"});
  const TablePtr table = session.OpenTable(TableNameOf(insert.relation));
  const Schema& schema = table->schema;
  const std::vector<size_t> columns = TargetColumns(schema, {insert.cols, insert.n_cols});
  Row defaults;
  for (const Column& column : schema) defaults.push_back(DefaultOf(column));
  RowBatch batch;
  if (insert.select_stmt == nullptr) {
    batch.Add(schema, defaults);
    session.Insert(table, batch);
    return;
  }
  const PgQuery__SelectStmt& values = *insert.select_stmt->select_stmt;
  if (values.n_values_lists == 0) throw Unsupported("INSERT with SELECT");
  AllowOnly(values.base, {"values_lists"});
  for (const SqlNode* list : SqlNodes(values.values_lists, values.n_values_lists)) {
    const SqlNodes items(list->list->items, list->list->n_items);
    if (items.size() != values.values_lists[0]->list->n_items)
      throw Error(ErrorCode::kSyntax, "VALUES lists must all be the same length");
    if (items.size() > columns.size() || items.size() < insert.n_cols) {
      throw Error(ErrorCode::kSyntax, "INSERT has {} values for {} columns", items.size(),
                  columns.size());
    }
    std::vector<Expression> expressions;
    expressions.reserve(items.size());
    Row row = defaults;
    for (size_t i = 0; i < items.size(); ++i) {
      row[columns[i]] =
          expressions.emplace_back(Expression::Assignment(*items[i], {}, schema[columns[i]]))
              .Evaluate({});
    }
    batch.Add(schema, row);
  }
  session.Insert(table, batch);
}

void RunUpdate(Session& session, const PgQuery__UpdateStmt& update) {
  AllowOnly(update.base, {"relation", "target_list", "where_clause"});
  const Source source(session, update.relation, update.where_clause);
  const Schema& schema = source.table->schema;
  const std::vector<size_t> columns =
      TargetColumns(schema, {update.target_list, update.n_target_list});
  std::vector<Expression> values;
  values.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    values.push_back(Expression::Assignment(*update.target_list[i]->res_target->val, source.scope,
                                            schema[columns[i]]));
  }
  RowBatch batch;
  Row row;
  for (Cursor cursor(session, source.table); cursor.Next();) {
    if (!source.Keeps(cursor.row())) continue;
    row = cursor.row();
    for (size_t i = 0; i < columns.size(); ++i) row[columns[i]] = values[i].Evaluate(cursor.row());
    if (cursor.Delete()) batch.Add(schema, row);
    if (batch.bytes() < kBatchBytes) continue;
    session.Insert(source.table, batch);
    batch.Clear();
  }
  session.Insert(source.table, batch);
}

void RunDelete(Session& session, const PgQuery__DeleteStmt& removal) {
  AllowOnly(removal.base, {"relation", "where_clause"});
  const Source source(session, removal.relation, removal.where_clause);
  for (Cursor cursor(session, source.table); cursor.Next();) {
    if (source.Keeps(cursor.row())) cursor.Delete();
  }
}

}  // namespace unplug::engine
