#include "engine/sql/interpreter.h"

#include "engine/copy/value_text.h"
#include "engine/sql/definitions.h"
#include "engine/sql/modify.h"
#include "engine/sql/query.h"

namespace unplug::engine {

void Interpreter::Execute(const std::string& text) {
  try {
    const Statement statement(text);
    if (statement.root() == nullptr) return;
    Dispatch(*statement.root(), text);
    if (state_ == State::kAutocommit) session_.Commit(durability_);
  } catch (...) {
    session_.Rollback();
    if (state_ == State::kInBlock) state_ = State::kFailedBlock;
    throw;
  }
}

void Interpreter::Dispatch(const SqlNode& statement, const std::string& text) {
  if (state_ == State::kFailedBlock &&
      statement.node_case != PG_QUERY__NODE__NODE_TRANSACTION_STMT) {
    throw Error(ErrorCode::kFailedTransaction,
                "current transaction is aborted; end it with ROLLBACK");
  }
  switch (statement.node_case) {
    case PG_QUERY__NODE__NODE_TRANSACTION_STMT:
      RunTransaction(*statement.transaction_stmt);
      break;
    case PG_QUERY__NODE__NODE_CREATE_STMT:
      RunCreate(*statement.create_stmt);
      break;
    case PG_QUERY__NODE__NODE_INSERT_STMT:
      RunInsert(session_, *statement.insert_stmt);
      break;
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
      RunUpdate(session_, *statement.update_stmt);
      break;
    case PG_QUERY__NODE__NODE_DELETE_STMT:
      RunDelete(session_, *statement.delete_stmt);
      break;
    case PG_QUERY__NODE__NODE_COPY_STMT:
      if (*statement.copy_stmt->filename == '\0' && !NamesAStandardStream(text))
        throw Error(ErrorCode::kBadOption, "COPY's file name is empty");
      RunCopy(*statement.copy_stmt);
      break;
    case PG_QUERY__NODE__NODE_CREATE_TABLE_AS_STMT:
      throw Unsupported(KindOfStatement(text) + " ... AS");
    case PG_QUERY__NODE__NODE_VACUUM_STMT:
      RunVacuum(*statement.vacuum_stmt);
      break;
    case PG_QUERY__NODE__NODE_CHECK_POINT_STMT:
      session_.Checkpoint();
      break;
    case PG_QUERY__NODE__NODE_VARIABLE_SET_STMT:
      RunSet(*statement.variable_set_stmt);
      break;
    case PG_QUERY__NODE__NODE_SELECT_STMT:
      Query(session_, *statement.select_stmt, sort_bytes_).Run([&](const Row& row) {
        client_.OnRow(row);
      });
      break;
    case PG_QUERY__NODE__NODE_TRUNCATE_STMT:
      for (const SqlNode* table :
           SqlNodes(statement.truncate_stmt->relations, statement.truncate_stmt->n_relations)) {
        session_.TruncateTable(TableNameOf(table->range_var));
      }
      break;
    case PG_QUERY__NODE__NODE_DROP_STMT:
      if (statement.drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE) {
        RunDrop(*statement.drop_stmt);
        break;
      }
      [[fallthrough]];
    default:
      throw Unsupported(KindOfStatement(text));
  }
}

void Interpreter::RunTransaction(const PgQuery__TransactionStmt& statement) {
  AllowOnly(statement.base, {"kind", "options"});
  for (const SqlNode* option : SqlNodes(statement.options, statement.n_options)) {
    // Snapshot isolation gives all that the levels below SERIALIZABLE ask for.
    const bool level = option->def_elem->defname == std::string_view("transaction_isolation");
    if (!level) throw Unsupported("READ ONLY, READ WRITE or DEFERRABLE");
    if (option->def_elem->arg->a_const->sval->sval == std::string_view("serializable"))
      throw Unsupported("SERIALIZABLE");
  }
  switch (statement.kind) {
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN:
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_START:
      if (state_ == State::kAutocommit) state_ = State::kInBlock;
      break;
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK:
      session_.Rollback();
      [[fallthrough]];
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT:
      state_ = State::kAutocommit;
      break;
    default:
      throw Unsupported("two-phase commit");
  }
}

void Interpreter::RunCreate(const PgQuery__CreateStmt& create) {
  const std::string name = TableNameOf(create.relation);
  const Schema schema = SchemaOf(create);
  if (create.if_not_exists == 0 || !session_.FindTable(name, TableLockMode::kExclusive))
    session_.CreateTable(name, schema);
}

void Interpreter::RunDrop(const PgQuery__DropStmt& drop) {
  for (const SqlNode* object : SqlNodes(drop.objects, drop.n_objects)) {
    const std::string name = TableNameOf(SqlNodes(object->list->items, object->list->n_items));
    if (drop.missing_ok == 0 || session_.FindTable(name, TableLockMode::kExclusive))
      session_.DropTable(name);
  }
}

void Interpreter::RunCopy(const PgQuery__CopyStmt& copy) {
  AllowOnly(copy.base,
            {"relation", "query", "attlist", "is_from", "filename", "options", "where_clause"});
  const CopyOptions options = CopyOptionsOf(copy);
  if (copy.query != nullptr) {
    if (copy.query->node_case != PG_QUERY__NODE__NODE_SELECT_STMT)
      throw Unsupported("COPY of anything but a table or a SELECT");
    Query query(session_, *copy.query->select_stmt, sort_bytes_);
    if (query.has_boolean() && options.format == CopyFormat::kBinary)
      throw Unsupported("a boolean in FORMAT binary");
    const std::unique_ptr<CopyOutput> output = client_.OpenOutput(copy.filename);
    CopyWriter writer(*output, options, query.columns());
    query.Run([&](const Row& row) { writer.Write(row); });
    writer.Finish();
    return;
  }
  const Source source(session_, copy.relation, copy.where_clause);
  if (copy.is_from != 0) {
    session_.CopyFrom(source.table, options, *client_.OpenInput(copy.filename),
                      [&](const Row& row) { return source.Keeps(row); });
  } else {
    session_.CopyTo(source.table, options, *client_.OpenOutput(copy.filename));
  }
}

void Interpreter::RunVacuum(const PgQuery__VacuumStmt& vacuum) {
  if (vacuum.is_vacuumcmd == 0) throw Unsupported("ANALYZE");
  if (in_transaction())
    throw Error(ErrorCode::kInTransaction, "VACUUM cannot run inside a transaction block");
  VacuumOptions options;
  for (const SqlNode* node : SqlNodes(vacuum.options, vacuum.n_options)) {
    const std::string_view name = node->def_elem->defname;
    if (name != "truncate" && name != "disable_page_skipping")
      throw Unsupported(fmt::format("the VACUUM option {}", name));
    const bool value = ParseBoolean(OptionText(*node->def_elem), name);
    name == "truncate" ? options.truncate = value : options.skip_all_visible = !value;
  }
  for (const SqlNode* node : SqlNodes(vacuum.rels, vacuum.n_rels)) {
    AllowOnly(node->vacuum_relation->base, {"relation"});
    session_.Vacuum(TableNameOf(node->vacuum_relation->relation), options);
  }
  if (vacuum.n_rels == 0) session_.VacuumAll(options);
}

void Interpreter::RunSet(const PgQuery__VariableSetStmt& set) {
  if (set.name != std::string_view("synchronous_commit") || set.n_args != 1 || set.is_local != 0) {
    throw Unsupported("any SET but SET synchronous_commit = on or off");
  }
  const Expression value = Expression::Assignment(*set.args[0], {}, {set.name, ColumnType::kText});
  durability_ = ParseBoolean(std::string(value.Evaluate({}).text), set.name)
                    ? Durability::kSynchronous
                    : Durability::kAsynchronous;
}

}  // namespace unplug::engine
