#include "engine/sql/modify.h"

#include "engine/copy/value_text.h"

namespace unplug::engine {
namespace {

std::vector<size_t> TargetColumns(const Schema& schema, SqlNodes targets) {
  std::vector<std::string> names;
  for (const SqlNode* target : targets) {
    AllowOnly(target->res_target->base, {"name", "val"});
    names.emplace_back(target->res_target->name);
  }
  return ResolveColumns(schema, names);
}

// The values of each row, for the first of `columns`.
std::vector<std::vector<Expression>> CompileValues(const Context& context,
                                                   const PgQuery__InsertStmt& insert,
                                                   const Schema& schema,
                                                   const std::vector<size_t>& columns) {
  if (insert.select_stmt == nullptr) return std::vector<std::vector<Expression>>(1);
  const PgQuery__SelectStmt& values = *insert.select_stmt->select_stmt;
  if (values.n_values_lists == 0) throw Unsupported("INSERT with SELECT");
  AllowOnly(values.base, {"values_lists"});
  const Scope scope = context.ScopeOf();
  std::vector<std::vector<Expression>> rows;
  for (const SqlNode* list : SqlNodes(values.values_lists, values.n_values_lists)) {
    const SqlNodes items(list->list->items, list->list->n_items);
    if (items.size() != values.values_lists[0]->list->n_items)
      throw Error(ErrorCode::kSyntax, "VALUES lists must all be the same length");
    if (items.size() > columns.size() || items.size() < insert.n_cols) {
      throw Error(ErrorCode::kSyntax, "INSERT has {} values for {} columns", items.size(),
                  columns.size());
    }
    std::vector<Expression>& row = rows.emplace_back();
    row.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i)
      row.push_back(Expression::Assignment(*items[i], scope, schema[columns[i]]));
  }
  return rows;
}

}  // namespace

void WriteRow(TableWriter& writer, const Row& row) {
  writer.Add(row);
  if (writer.has_unique_index() || writer.is_full()) writer.Flush();
}

uint64_t RunInsert(const Context& context, const PgQuery__InsertStmt& insert) {
  AllowOnly(insert.base, {"relation", "cols", "select_stmt"});
  const Source target(context, insert.relation, nullptr, Source::Use::kWrite);
  const Schema& schema = target.table->schema;
  const std::vector<size_t> columns = TargetColumns(schema, {insert.cols, insert.n_cols});
  const std::vector<std::vector<Expression>> rows = CompileValues(context, insert, schema, columns);
  if (context.only_checks()) return 0;

  Row row;
  for (const Column& column : schema) row.push_back(DefaultOf(column));
  TableWriter writer = context.session.Writer(target.table);
  for (const std::vector<Expression>& values : rows) {
    for (size_t i = 0; i < values.size(); ++i) row[columns[i]] = values[i].Evaluate({});
    WriteRow(writer, row);
  }
  writer.Finish();
  return rows.size();
}

uint64_t RunUpdate(const Context& context, const PgQuery__UpdateStmt& update) {
  AllowOnly(update.base, {"relation", "target_list", "where_clause"});
  const Source source(context, update.relation, update.where_clause, Source::Use::kWrite);
  const Schema& schema = source.table->schema;
  const std::vector<size_t> columns =
      TargetColumns(schema, {update.target_list, update.n_target_list});
  std::vector<Expression> values;
  values.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    values.push_back(Expression::Assignment(*update.target_list[i]->res_target->val, source.scope,
                                            schema[columns[i]]));
  }
  if (context.only_checks()) return 0;

  uint64_t count = 0;
  Row row;
  TableWriter writer = context.session.Writer(source.table);
  for (Cursor cursor(context.session, source.table, source.ranges); cursor.Next();) {
    if (!source.Keeps(cursor.row())) continue;
    row = cursor.row();
    for (size_t i = 0; i < columns.size(); ++i) row[columns[i]] = values[i].Evaluate(cursor.row());
    if (!cursor.Delete()) continue;
    WriteRow(writer, row);
    ++count;
  }
  writer.Finish();
  return count;
}

uint64_t RunDelete(const Context& context, const PgQuery__DeleteStmt& removal) {
  AllowOnly(removal.base, {"relation", "where_clause"});
  const Source source(context, removal.relation, removal.where_clause, Source::Use::kWrite);
  if (context.only_checks()) return 0;
  uint64_t count = 0;
  for (Cursor cursor(context.session, source.table, source.ranges); cursor.Next();) {
    if (source.Keeps(cursor.row()) && cursor.Delete()) ++count;
  }
  return count;
}

}  // namespace unplug::engine
