#include "engine/sql/query.h"

#include <algorithm>

#include "engine/format/big_endian.h"
#include "engine/sql/sorter.h"

namespace unplug::engine {
namespace {

const PgQuery__RangeVar* TableOf(const PgQuery__SelectStmt& select) {
  AllowOnly(select.base, {"target_list", "from_clause", "where_clause", "sort_clause",
                          "limit_offset", "limit_count", "limit_option"});
  if (select.limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES)
    throw Unsupported("WITH TIES");
  if (select.n_target_list == 0) throw Unsupported("a SELECT of no columns");
  if (select.n_from_clause == 0) return nullptr;
  if (select.n_from_clause > 1) throw Unsupported("JOIN");
  if (select.from_clause[0]->node_case != PG_QUERY__NODE__NODE_RANGE_VAR)
    throw Unsupported(*select.from_clause[0]);
  return select.from_clause[0]->range_var;
}

uint64_t CountOf(const Context& context, const SqlNode* node, const char* clause,
                 ErrorCode if_negative, uint64_t if_absent) {
  if (node == nullptr) return if_absent;
  if (node->node_case == PG_QUERY__NODE__NODE_SET_TO_DEFAULT) throw Unsupported(*node);
  const Value value =
      Expression::Assignment(*node, context.ScopeOf(), {clause, ColumnType::kBigint}).Evaluate({});
  if (value.integer < 0) throw Error(if_negative, "{} must not be negative", clause);
  return value.is_null() ? if_absent : value.integer;
}

bool IsStar(const SqlNode& node) {
  return node.node_case == PG_QUERY__NODE__NODE_COLUMN_REF &&
         node.column_ref->fields[node.column_ref->n_fields - 1]->node_case ==
             PG_QUERY__NODE__NODE_A_STAR;
}

std::string Pack(const Row& row) {
  std::string packed;
  for (const Value& value : row) {
    packed += static_cast<char>(value.kind);
    AppendBigEndian(packed,
                    value.kind == Value::Kind::kText ? std::ssize(value.text) : value.integer,
                    sizeof(int64_t));
    packed += value.text;
  }
  return packed;
}

void Unpack(std::string_view packed, Row& row) {
  for (Value& value : row) {
    value = {static_cast<Value::Kind>(packed[0]), ReadBigEndian(packed.substr(1, sizeof(int64_t)))};
    packed.remove_prefix(1 + sizeof(int64_t));
    if (value.kind == Value::Kind::kText) value = Value::Text(packed.substr(0, value.integer));
    packed.remove_prefix(value.text.size());
  }
}

}  // namespace

Query::Query(const Context& context, const PgQuery__SelectStmt& select)
    : context_(context),
      source_(context, TableOf(select), select.where_clause, Source::Use::kRead),
      offset_(CountOf(context, select.limit_offset, "OFFSET", ErrorCode::kNegativeOffset, 0)),
      limit_(CountOf(context, select.limit_count, "LIMIT", ErrorCode::kNegativeLimit, INT64_MAX)) {
  const SqlNodes targets(select.target_list, select.n_target_list);
  if (targets.size() > 1 || !TakeFunction(*targets[0]->res_target)) {
    for (const SqlNode* target : targets) AddTarget(*target->res_target);
  }
  if (columns_.size() > kMaxColumns)
    throw Error(ErrorCode::kLimit, "a result can have {} columns at most", kMaxColumns);
  for (const SqlNode* sort : SqlNodes(select.sort_clause, select.n_sort_clause))
    AddSortKey(*sort->sort_by);
  takes_all_ = targets.size() == 1 && IsStar(*targets[0]->res_target->val) && !source_.condition &&
               order_.empty() && offset_ == 0 && limit_ == INT64_MAX;
}

bool Query::has_boolean() const {
  return std::ranges::count(result_columns_, Expression::Type::kBoolean, &ResultColumn::type) > 0;
}

bool Query::TakeFunction(const PgQuery__ResTarget& target) {
  if (target.val->node_case != PG_QUERY__NODE__NODE_FUNC_CALL) return false;
  const PgQuery__FuncCall& call = *target.val->func_call;
  const std::string name = BuiltInNameOf({call.funcname, call.n_funcname});
  const bool counts = name == "count" && call.agg_star != 0;
  const bool is_of_standby = (name == "pg_is_in_recovery" || name == "pg_promote") &&
                             source_.scope.columns.empty() && !source_.condition;
  if (!counts && !is_of_standby) return false;
  AllowOnly(call.base, {"funcname", "agg_star"});
  function_ = name;
  source_.scope.columns = {{name, counts ? ColumnType::kBigint : ColumnType::kText}};
  AddOutput(Expression::OfColumn(source_.scope.columns, 0),
            *target.name != '\0' ? target.name : name);
  if (!counts) result_columns_[0].type = Expression::Type::kBoolean;
  return true;
}

Value Query::CallFunction() {
  Database& database = context_.session.database();
  if (function_ == "pg_is_in_recovery")
    return Value::Text(database.standby() != nullptr ? "t" : "f");
  if (function_ == "pg_promote") {
    database.Promote();
    return Value::Text("t");
  }
  int64_t count = 0;
  Scan([&](const Row&) { return ++count > 0; });
  return Value::Integer(count);
}

void Query::AddOutput(Expression value, std::string name) {
  const bool is_boolean = value.type() == Expression::Type::kBoolean;
  const Expression::Type type = outputs_.emplace_back(std::move(value).AsOutput()).type();
  result_columns_.push_back({name, is_boolean ? Expression::Type::kBoolean : type});
  const ColumnType integer_type =
      type == Expression::Type::kInt ? ColumnType::kInt : ColumnType::kBigint;
  columns_.push_back(
      {std::move(name), type == Expression::Type::kText ? ColumnType::kText : integer_type});
}

void Query::AddTarget(const PgQuery__ResTarget& target) {
  std::string name = "?column?";
  if (target.val->node_case == PG_QUERY__NODE__NODE_COLUMN_REF) {
    const SqlNode* last = source_.scope.LastPartOf(*target.val->column_ref);
    if (last->node_case == PG_QUERY__NODE__NODE_A_STAR) {
      const Schema& all = source_.scope.columns;
      if (all.empty()) throw Error(ErrorCode::kSyntax, "SELECT * needs a FROM");
      for (size_t i = 0; i < all.size(); ++i) AddOutput(Expression::OfColumn(all, i), all[i].name);
      return;
    }
    name = StringOf(last);
  }
  AddOutput(Expression::Compile(*target.val, source_.scope),
            *target.name != '\0' ? target.name : name);
}

void Query::AddSortKey(const PgQuery__SortBy& sort) {
  if (sort.n_use_op > 0) throw Unsupported("ORDER BY with USING");
  // A number, or the bare name of an output column, means that column.
  const SqlNode& node = *sort.node;
  size_t output = columns_.size();
  if (node.node_case == PG_QUERY__NODE__NODE_A_CONST) {
    output = node.a_const->val_case == PG_QUERY__A__CONST__VAL_IVAL
                 ? static_cast<size_t>(node.a_const->ival->ival) - 1
                 : output;
    if (output >= columns_.size())
      throw Error(ErrorCode::kBadPosition,
                  "ORDER BY names a position that is not in the select list");
  } else if (node.node_case == PG_QUERY__NODE__NODE_COLUMN_REF && node.column_ref->n_fields == 1) {
    const std::string name = StringOf(node.column_ref->fields[0]);
    output = std::ranges::find(columns_, name, &Column::name) - columns_.begin();
    for (size_t other = output + 1; other < columns_.size(); ++other) {
      if (columns_[other].name == name && !outputs_[other].IsSameColumn(outputs_[output])) {
        throw Error(ErrorCode::kAmbiguousColumn, "ORDER BY \"{}\" is ambiguous", name);
      }
    }
  }
  const bool descending = sort.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
  const bool nulls_first = sort.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                               ? descending
                               : sort.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
  order_.push_back(
      {output < columns_.size() ? outputs_[output] : Expression::Compile(node, source_.scope),
       descending, nulls_first});
}

void Query::Scan(const std::function<bool(const Row&)>& visit) {
  if (!source_.table) {
    const std::vector<Row> one_empty_row(1);
    for (const Row& row : source_.report ? source_.report->rows : one_empty_row) {
      if (source_.Keeps(row) && !visit(row)) break;
    }
    return;
  }
  for (Cursor cursor(context_.session, source_.table, source_.ranges); cursor.Next();) {
    if (source_.Keeps(cursor.row()) && !visit(cursor.row())) return;
  }
}

void Query::Project(const Row& row, Row& output) const {
  for (size_t i = 0; i < outputs_.size(); ++i) output[i] = outputs_[i].Evaluate(row);
}

void Query::RunSorted(uint64_t wanted, const Consumer& consume) {
  Sorter sorter(context_.session.directory(), context_.sort_bytes, wanted);
  Row output(outputs_.size());
  Scan([&](const Row& row) {
    std::string key;
    for (const SortKey& sort : order_)
      AppendKey(sort.value.Evaluate(row), key, sort.descending, sort.nulls_first);
    Project(row, output);
    sorter.Add(std::move(key), Pack(output));
    return true;
  });
  sorter.Drain([&](std::string_view packed) {
    Unpack(packed, output);
    consume(output);
  });
}

uint64_t Query::Run(const Consumer& consume) {
  if (limit_ == 0) return 0;
  const uint64_t wanted = offset_ + limit_;
  uint64_t produced = 0;
  const auto produce = [&](const Row& output) {
    if (++produced > offset_) consume(output);
  };
  if (!function_.empty()) {
    produce({CallFunction()});
  } else if (!order_.empty()) {
    RunSorted(wanted, produce);
  } else {
    Row output(outputs_.size());
    Scan([&](const Row& row) {
      Project(row, output);
      produce(output);
      return produced < wanted;
    });
  }
  return produced - std::min(produced, offset_);
}

}  // namespace unplug::engine
