#include "engine/sql/interpreter.h"

#include "engine/copy/copy_writer.h"
#include "engine/sql/create.h"
#include "engine/sql/definitions.h"
#include "engine/sql/modify.h"

namespace unplug::engine {
namespace {

// Runs an INSERT, UPDATE or DELETE and returns its tag. Returns nothing for any other statement.
std::optional<std::string> RunModification(const Context& context, const SqlNode& statement) {
  switch (statement.node_case) {
    case PG_QUERY__NODE__NODE_INSERT_STMT:
      return fmt::format("INSERT 0 {}", RunInsert(context, *statement.insert_stmt));
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
      return fmt::format("UPDATE {}", RunUpdate(context, *statement.update_stmt));
    case PG_QUERY__NODE__NODE_DELETE_STMT:
      return fmt::format("DELETE {}", RunDelete(context, *statement.delete_stmt));
    default:
      return std::nullopt;
  }
}

ResultColumns ColumnsOf(const PgQuery__VariableShowStmt& show) {
  return {{show.name, Expression::Type::kText}};
}

void CheckTransactionModes(SqlNodes options) {
  for (const SqlNode* option : options) {
    // Snapshot isolation gives all that the levels below SERIALIZABLE ask for.
    const bool level = option->def_elem->defname == std::string_view("transaction_isolation");
    if (!level) throw Unsupported("READ ONLY, READ WRITE or DEFERRABLE");
    if (option->def_elem->arg->a_const->sval->sval == std::string_view("serializable"))
      throw Unsupported("SERIALIZABLE");
  }
}

}  // namespace

void Interpreter::Execute(const std::string& text) {
  try {
    const Statement statement(text);
    Parameters none;
    if (statement.size() > 0) Run(statement, 0, none);
    EndBatch();
  } catch (...) {
    Fail();
    throw;
  }
}

void Interpreter::EndBatch() {
  if (std::exchange(batch_begun_, false) && state_ == State::kAutocommit)
    session_.Commit(settings_.durability());
}

void Interpreter::Fail() {
  session_.Rollback();
  batch_begun_ = false;
  if (state_ == State::kInBlock) state_ = State::kFailedBlock;
}

void Interpreter::RefuseInFailedBlock(const SqlNode& statement) const {
  if (state_ == State::kFailedBlock &&
      statement.node_case != PG_QUERY__NODE__NODE_TRANSACTION_STMT) {
    throw Error(ErrorCode::kFailedTransaction,
                "current transaction is aborted; end it with ROLLBACK");
  }
}

std::optional<ResultColumns> Interpreter::Describe(const Statement& statement,
                                                   Parameters& parameters) {
  const SqlNode* root = statement.root();
  if (root == nullptr) return std::nullopt;
  RefuseInFailedBlock(*root);
  const Context context{session_, parameters, settings_.sort_bytes()};
  ENGINE_ASSERT(context.only_checks());
  if (root->node_case == PG_QUERY__NODE__NODE_SELECT_STMT)
    return Query(context, *root->select_stmt).result_columns();
  if (root->node_case == PG_QUERY__NODE__NODE_VARIABLE_SHOW_STMT)
    return ColumnsOf(*root->variable_show_stmt);
  RunModification(context, *root);
  return std::nullopt;
}

std::string Interpreter::Run(const Statement& statements, size_t index, Parameters& parameters) {
  const SqlNode& statement = *statements.root(index);
  RefuseInFailedBlock(statement);
  const bool alone =
      !std::exchange(batch_begun_, true) && statements.size() == 1 && !in_transaction();
  const Context context{session_, parameters, settings_.sort_bytes()};
  if (statement.node_case == PG_QUERY__NODE__NODE_SELECT_STMT) {
    Query query(context, *statement.select_stmt);
    client_.OnColumns(query.result_columns());
    return fmt::format("SELECT {}", query.Run([&](const Row& row) { client_.OnRow(row); }));
  }
  if (std::optional<std::string> tag = RunModification(context, statement)) return std::move(*tag);
  return RunUtility(context, statement, statements.TextOf(index), alone);
}

std::string Interpreter::RunUtility(const Context& context, const SqlNode& statement,
                                    const std::string& text, bool alone) {
  switch (statement.node_case) {
    case PG_QUERY__NODE__NODE_TRANSACTION_STMT:
      return RunTransaction(*statement.transaction_stmt);
    case PG_QUERY__NODE__NODE_CREATE_STMT:
      return RunCreateTable(session_, *statement.create_stmt);
    case PG_QUERY__NODE__NODE_CREATE_TABLE_AS_STMT:
      return RunCreateTableAs(context, *statement.create_table_as_stmt);
    case PG_QUERY__NODE__NODE_INDEX_STMT:
      return RunCreateIndex(session_, *statement.index_stmt);
    case PG_QUERY__NODE__NODE_COPY_STMT:
      if (*statement.copy_stmt->filename == '\0' && !NamesAStandardStream(text))
        throw Error(ErrorCode::kBadOption, "COPY's file name is empty");
      return fmt::format("COPY {}", RunCopy(context, *statement.copy_stmt));
    case PG_QUERY__NODE__NODE_VACUUM_STMT:
      RunVacuum(*statement.vacuum_stmt, alone);
      return "VACUUM";
    case PG_QUERY__NODE__NODE_CHECK_POINT_STMT:
      session_.Checkpoint();
      return "CHECKPOINT";
    case PG_QUERY__NODE__NODE_VARIABLE_SET_STMT:
      return RunSet(*statement.variable_set_stmt);
    case PG_QUERY__NODE__NODE_VARIABLE_SHOW_STMT: {
      const std::string value = settings_.Show(statement.variable_show_stmt->name);
      client_.OnColumns(ColumnsOf(*statement.variable_show_stmt));
      client_.OnRow({Value::Text(value)});
      return "SHOW";
    }
    case PG_QUERY__NODE__NODE_TRUNCATE_STMT:
      for (const SqlNode* table :
           SqlNodes(statement.truncate_stmt->relations, statement.truncate_stmt->n_relations)) {
        if (table->range_var->inh == 0) throw Unsupported("ONLY");
        session_.TruncateTable(TableNameIn(session_, table->range_var));
      }
      return "TRUNCATE TABLE";
    case PG_QUERY__NODE__NODE_DROP_STMT:
      if (statement.drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_TABLE ||
          statement.drop_stmt->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_INDEX) {
        return RunDrop(session_, *statement.drop_stmt);
      }
      [[fallthrough]];
    default:
      throw Unsupported(KindOfStatement(text));
  }
}

std::string Interpreter::RunTransaction(const PgQuery__TransactionStmt& statement) {
  AllowOnly(statement.base, {"kind", "options"});
  CheckTransactionModes({statement.options, statement.n_options});
  switch (statement.kind) {
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN:
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_START:
      RefuseInFailedBlock({});
      state_ = State::kInBlock;
      return statement.kind == PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN
                 ? "BEGIN"
                 : "START TRANSACTION";
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT:
      if (std::exchange(state_, State::kAutocommit) == State::kFailedBlock) return "ROLLBACK";
      EndBatch();
      return "COMMIT";
    case PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK:
      state_ = State::kAutocommit;
      Fail();
      return "ROLLBACK";
    default:
      throw Unsupported("two-phase commit");
  }
}

uint64_t Interpreter::RunCopy(const Context& context, const PgQuery__CopyStmt& copy) {
  AllowOnly(copy.base,
            {"relation", "query", "attlist", "is_from", "filename", "options", "where_clause"});
  const CopyOptions options = CopyOptionsOf(copy);
  if (copy.query != nullptr) {
    if (copy.query->node_case != PG_QUERY__NODE__NODE_SELECT_STMT)
      throw Unsupported("COPY of anything but a table or a SELECT");
    Query query(context, *copy.query->select_stmt);
    if (query.has_boolean() && options.format == CopyFormat::kBinary)
      throw Unsupported("a boolean in FORMAT binary");
    client_.OnCopy(options.format, query.columns().size());
    const std::unique_ptr<CopyOutput> output = client_.OpenOutput(copy.filename);
    CopyWriter writer(*output, options, query.columns());
    const uint64_t rows = query.Run([&](const Row& row) { writer.Write(row); });
    writer.Finish();
    return rows;
  }
  const TablePtr table = context.Open(copy.relation);
  client_.OnCopy(options.format, ResolveColumns(table->schema, options.columns).size());
  if (copy.is_from == 0) return session_.CopyTo(table, options, *client_.OpenOutput(copy.filename));
  const Source source(context, copy.relation, copy.where_clause, Source::Use::kWrite);
  const RowFilter where = [&](const Row& row) { return source.Keeps(row); };
  return session_.CopyFrom(table, options, *client_.OpenInput(copy.filename),
                           copy.where_clause != nullptr ? where : RowFilter());
}

void Interpreter::RunVacuum(const PgQuery__VacuumStmt& vacuum, bool alone) {
  if (vacuum.is_vacuumcmd == 0) throw Unsupported("ANALYZE");
  if (!alone)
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
    session_.Vacuum(TableNameIn(session_, node->vacuum_relation->relation), options);
  }
  if (vacuum.n_rels == 0) session_.VacuumAll(options);
}

std::string Interpreter::RunSet(const PgQuery__VariableSetStmt& set) {
  if (set.is_local != 0) throw Unsupported("SET LOCAL");
  const SqlNodes values(set.args, set.n_args);
  switch (set.kind) {
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_VALUE: {
      std::string text;
      for (const SqlNode* value : values) {
        const Expression part = Expression::Assignment(*value, {}, {set.name, ColumnType::kText});
        text.append(text.empty() ? "" : ", ").append(part.Evaluate({}).text);
      }
      settings_.Set(set.name, text);
      return "SET";
    }
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_DEFAULT:
    case PG_QUERY__VARIABLE_SET_KIND__VAR_RESET:
      settings_.Set(set.name, std::nullopt);
      return set.kind == PG_QUERY__VARIABLE_SET_KIND__VAR_RESET ? "RESET" : "SET";
    case PG_QUERY__VARIABLE_SET_KIND__VAR_RESET_ALL:
      settings_.ResetAll();
      return "RESET";
    default:
      if (set.name != std::string_view("TRANSACTION") &&
          set.name != std::string_view("SESSION CHARACTERISTICS"))
        throw Unsupported("this form of SET");
      CheckTransactionModes(values);
      return "SET";
  }
}

}  // namespace unplug::engine
