#include "engine/sql/expression.h"

#include <algorithm>
#include <array>

#include "engine/copy/copy_options.h"
#include "engine/copy/value_text.h"

namespace unplug::engine {
namespace {

using Type = Expression::Type;

Type TypeOf(ColumnType type) {
  if (type == ColumnType::kText) return Type::kText;
  return type == ColumnType::kInt ? Type::kInt : Type::kBigint;
}

const char* NameOf(Type type) {
  return std::array{"unknown", "boolean", "integer", "bigint", "text"}.at(Raw(type));
}

bool IsInteger(Type type) { return type == Type::kInt || type == Type::kBigint; }

Value Boolean(bool value) { return Value::Integer(value ? 1 : 0); }

}  // namespace

const SqlNode* Scope::LastPartOf(const PgQuery__ColumnRef& reference) const {
  const SqlNodes parts(reference.fields, reference.n_fields);
  if (parts.size() > 1 && TableNameOf(parts.first(parts.size() - 1)) != table) {
    throw Error(ErrorCode::kNoSuchTable, "missing FROM-clause entry for table \"{}\"",
                StringOf(parts[0]));
  }
  return parts.back();
}

Expression Expression::Of(Operator op, Type type, Expression operand) {
  Expression result(op, type);
  result.operands_.push_back(std::move(operand));
  return result;
}

Expression Expression::Constant(Type type, const Value& value) {
  Expression result(Operator::kConstant, type);
  result.constant_kind_ = value.kind;
  result.number_ = value.integer;
  result.text_ = value.text;
  return result;
}

Expression Expression::OfColumn(const Schema& schema, size_t index) {
  Expression result(Operator::kColumn, TypeOf(schema[index].type));
  result.number_ = static_cast<int64_t>(index);
  return result;
}

void Expression::Settle(Type type) {
  if (type_ != Type::kUntyped) return;
  type_ = type == Type::kUntyped ? Type::kText : type;
  if (parameters_ != nullptr && parameters_->values[parameter_].type == Type::kUntyped)
    parameters_->values[parameter_].type = type_;
  if (constant_kind_ == Value::Kind::kNull || type_ == Type::kText) return;
  constant_kind_ = Value::Kind::kInteger;
  number_ = type == Type::kBoolean
                ? Boolean(ParseBoolean(text_, "a condition")).integer
                : ParseInteger(text_, type == Type::kInt ? ColumnType::kInt : ColumnType::kBigint);
  text_.clear();
}

Expression Expression::FromConstant(const PgQuery__AConst& constant) {
  if (constant.isnull != 0) return Constant(Type::kUntyped, Value());
  switch (constant.val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
      return Constant(Type::kInt, Value::Integer(constant.ival->ival));
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
      return Constant(Type::kBoolean, Boolean(constant.boolval->boolval != 0));
    case PG_QUERY__A__CONST__VAL_SVAL:
      return Constant(Type::kUntyped, ParseValue(constant.sval->sval, ColumnType::kText));
    case PG_QUERY__A__CONST__VAL_FVAL:
      break;
    default:
      throw Unsupported("a bit string");
  }
  // The grammar calls any number past 32 bits a float.
  const std::string_view digits = constant.fval->fval;
  if (digits.find_first_of(".eE") != std::string_view::npos)
    throw Unsupported(fmt::format("the decimal number {}", Excerpt(digits)));
  const Value value = ParseValue(digits, ColumnType::kBigint);
  return Constant(std::in_range<int32_t>(value.integer) ? Type::kInt : Type::kBigint, value);
}

Expression Expression::FromColumn(const PgQuery__ColumnRef& reference, const Scope& scope) {
  return OfColumn(scope.columns,
                  ResolveColumns(scope.columns, {StringOf(scope.LastPartOf(reference))})[0]);
}

Expression Expression::FromLogic(const PgQuery__BoolExpr& logic, const Scope& scope) {
  Expression result(Operator::kNot, Type::kBoolean);
  if (logic.boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR) result.operator_ = Operator::kAnd;
  if (logic.boolop == PG_QUERY__BOOL_EXPR_TYPE__OR_EXPR) result.operator_ = Operator::kOr;
  for (const SqlNode* operand : SqlNodes(logic.args, logic.n_args))
    result.operands_.push_back(Condition(*operand, scope));
  return result;
}

Expression Expression::FromParameter(const PgQuery__ParamRef& reference, const Scope& scope) {
  Parameters* parameters = scope.parameters;
  const size_t index = static_cast<size_t>(reference.number) - 1;
  if (parameters != nullptr && !parameters->bound && index < UINT16_MAX &&
      index >= parameters->values.size())
    parameters->values.resize(index + 1);
  if (parameters == nullptr || index >= parameters->values.size())
    throw Error(ErrorCode::kNoSuchParameter, "there is no parameter ${}", reference.number);
  const Parameter& parameter = parameters->values[index];
  Expression result =
      Constant(Type::kUntyped, parameter.text ? Value::Text(*parameter.text) : Value());
  result.parameters_ = parameters;
  result.parameter_ = index;
  if (parameter.type != Type::kUntyped) result.Settle(parameter.type);
  return result;
}

Expression Expression::FromBetween(const PgQuery__AExpr& operation, const Scope& scope) {
  // Each level would compile its operand twice.
  if (operation.lexpr->node_case != PG_QUERY__NODE__NODE_COLUMN_REF)
    throw Unsupported("BETWEEN for anything but a column");
  Expression both(Operator::kAnd, Type::kBoolean);
  for (const size_t side : {0, 1}) {
    both.operands_.push_back(Combine(side == 0 ? ">=" : "<=", Compile(*operation.lexpr, scope),
                                     Compile(*operation.rexpr->list->items[side], scope)));
  }
  if (operation.kind == PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN) return both;
  return Of(Operator::kNot, Type::kBoolean, std::move(both));
}

Expression Expression::FromOperator(const PgQuery__AExpr& operation, const Scope& scope) {
  if (operation.kind == PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN ||
      operation.kind == PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN)
    return FromBetween(operation, scope);
  if (operation.kind != PG_QUERY__A__EXPR__KIND__AEXPR_OP) {
    const std::string_view kind =
        protobuf_c_enum_descriptor_get_value(&pg_query__a__expr__kind__descriptor, operation.kind)
            ->name;
    throw Unsupported(kind.ends_with("DISTINCT") ? "IS DISTINCT FROM"
                                                 : kind.substr(kind.find('_') + 1));
  }
  const std::string symbol = BuiltInNameOf({operation.name, operation.n_name});
  if (operation.lexpr == nullptr && symbol != "-" && symbol != "+")
    throw Unsupported("the operator " + symbol);
  Expression left = operation.lexpr != nullptr ? Compile(*operation.lexpr, scope)
                                               : Constant(Type::kInt, Value::Integer(0));
  return Combine(symbol, std::move(left), Compile(*operation.rexpr, scope));
}

Expression Expression::Combine(const std::string& symbol, Expression left, Expression right) {
  constexpr std::array<std::string_view, 12> kSymbols = {
      "=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "||"};
  const size_t index = std::ranges::find(kSymbols, symbol) - kSymbols.begin();
  if (index == kSymbols.size()) throw Unsupported("the operator " + symbol);
  const auto op = static_cast<Operator>(Raw(Operator::kEqual) + index);
  left.Settle(op == Operator::kConcatenate ? Type::kText : right.type_);
  right.Settle(op == Operator::kConcatenate ? Type::kText : left.type_);
  const bool integers = IsInteger(left.type_) && IsInteger(right.type_);
  Type type = Type::kBoolean;
  bool fits = integers || left.type_ == right.type_;
  if (op == Operator::kConcatenate) {
    type = Type::kText;
    fits = !integers && left.type_ != Type::kBoolean && right.type_ != Type::kBoolean;
  } else if (op >= Operator::kAdd) {
    type = std::max(left.type_, right.type_);
    fits = integers;
  }
  if (!fits)
    throw Error(ErrorCode::kNoSuchOperator, "operator does not exist: {} {} {}", NameOf(left.type_),
                symbol, NameOf(right.type_));
  const bool constant =
      left.operator_ == Operator::kConstant && right.operator_ == Operator::kConstant;
  Expression result = Of(op, type, std::move(left));
  result.operands_.push_back(std::move(right));
  if (constant) return Constant(type, result.Evaluate({}));
  return result;
}

void Expression::Narrow(ColumnRanges& ranges) const {
  if (operator_ == Operator::kAnd) {
    for (const Expression& operand : operands_) operand.Narrow(ranges);
  }
  if (operator_ < Operator::kEqual || operator_ > Operator::kGreaterOrEqual ||
      operator_ == Operator::kNotEqual)
    return;
  const bool mirrored = operands_[0].operator_ == Operator::kConstant;
  const Expression& column = operands_[mirrored ? 1 : 0];
  const Expression& constant = operands_[mirrored ? 0 : 1];
  if (column.operator_ != Operator::kColumn || constant.operator_ != Operator::kConstant) return;
  // NULL's key lies above every value, and no comparison with it holds.
  const std::string key = KeyOf(constant.Evaluate({}));
  const bool from_below = (operator_ >= Operator::kGreater) != mirrored;
  KeyRange& range = ranges[static_cast<size_t>(column.number_)];
  if (operator_ == Operator::kEqual || from_below) range.low = std::max(range.low, key);
  if (operator_ == Operator::kEqual || !from_below) range.high = std::min(range.high, key);
}

Expression Expression::Compile(const SqlNode& node, const Scope& scope) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
      return FromConstant(*node.a_const);
    case PG_QUERY__NODE__NODE_COLUMN_REF:
      return FromColumn(*node.column_ref, scope);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
      return FromLogic(*node.bool_expr, scope);
    case PG_QUERY__NODE__NODE_A_EXPR:
      return FromOperator(*node.a_expr, scope);
    case PG_QUERY__NODE__NODE_PARAM_REF:
      return FromParameter(*node.param_ref, scope);
    case PG_QUERY__NODE__NODE_NULL_TEST:
      break;
    default:
      throw Unsupported(node);
  }
  Expression test = Of(Operator::kIsNull, Type::kBoolean, Compile(*node.null_test->arg, scope));
  if (node.null_test->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL) return test;
  return Of(Operator::kNot, Type::kBoolean, std::move(test));
}

Expression Expression::Condition(const SqlNode& node, const Scope& scope) {
  Expression result = Compile(node, scope);
  result.Settle(Type::kBoolean);
  if (result.type_ != Type::kBoolean)
    throw Error(ErrorCode::kTypeMismatch, "a condition must be boolean, not {}",
                NameOf(result.type_));
  return result;
}

Expression Expression::Assignment(const SqlNode& node, const Scope& scope, const Column& column) {
  const Type wanted = TypeOf(column.type);
  if (node.node_case == PG_QUERY__NODE__NODE_SET_TO_DEFAULT)
    return Constant(wanted, DefaultOf(column));
  Expression result = Compile(node, scope);
  result.Settle(wanted);
  if (wanted == Type::kInt && result.operator_ == Operator::kConstant &&
      !Fits(result.number_, column.type))
    ThrowMisfit(column, Value::Integer(result.number_));
  if (result.type_ == wanted || (IsInteger(result.type_) && IsInteger(wanted))) return result;
  if (IsInteger(result.type_)) return Of(Operator::kToText, wanted, std::move(result));
  throw Error(ErrorCode::kTypeMismatch, "column \"{}\" is of type {} but expression is of type {}",
              column.name, NameOf(wanted), NameOf(result.type_));
}

Expression Expression::AsOutput() && {
  Settle(Type::kText);
  return type_ == Type::kBoolean ? Of(Operator::kToText, Type::kText, std::move(*this))
                                 : std::move(*this);
}

Value Expression::EvaluateLogic(const Row& row) const {
  const bool decisive = operator_ == Operator::kOr;
  Value result = Boolean(!decisive);
  for (const Expression& operand : operands_) {
    const Value value = operand.Evaluate(row);
    if (value == Boolean(decisive)) return value;
    if (value.is_null()) result = value;
  }
  return result;
}

Value Expression::Compare(const Value& left, const Value& right) const {
  const std::strong_ordering order = left.kind == Value::Kind::kText
                                         ? left.text.compare(right.text) <=> 0
                                         : left.integer <=> right.integer;
  const std::array answers = {std::is_eq(order),   std::is_neq(order), std::is_lt(order),
                              std::is_lteq(order), std::is_gt(order),  std::is_gteq(order)};
  return Boolean(answers.at(Raw(operator_) - Raw(Operator::kEqual)));
}

Value Expression::Calculate(int64_t left, int64_t right) const {
  int64_t result = 0;
  bool overflow = false;
  if (operator_ == Operator::kAdd) overflow = __builtin_add_overflow(left, right, &result);
  if (operator_ == Operator::kSubtract) overflow = __builtin_sub_overflow(left, right, &result);
  if (operator_ == Operator::kMultiply) overflow = __builtin_mul_overflow(left, right, &result);
  if (operator_ >= Operator::kDivide && right == 0)
    throw Error(ErrorCode::kDivisionByZero, "division by zero");
  if (operator_ == Operator::kDivide && right == -1)
    overflow = __builtin_sub_overflow(0, left, &result);
  if (operator_ >= Operator::kDivide && right != -1)
    result = operator_ == Operator::kDivide ? left / right : left % right;
  if (overflow || (type_ == Type::kInt && !std::in_range<int32_t>(result)))
    throw Error(ErrorCode::kOutOfRange, "{} out of range", NameOf(type_));
  return Value::Integer(result);
}

Value Expression::Evaluate(const Row& row) const {
  if (operator_ == Operator::kConstant) return {constant_kind_, number_, text_};
  if (operator_ == Operator::kColumn) return row[number_];
  if (operator_ == Operator::kAnd || operator_ == Operator::kOr) return EvaluateLogic(row);
  const Value left = operands_[0].Evaluate(row);
  if (operator_ == Operator::kIsNull) return Boolean(left.is_null());
  if (left.is_null()) return left;
  if (operator_ == Operator::kNot) return Boolean(left.integer == 0);
  const auto spell = [](const Value& value) {
    return value.kind == Value::Kind::kText ? std::string(value.text)
                                            : std::to_string(value.integer);
  };
  if (operator_ == Operator::kToText) {
    if (operands_[0].type_ == Type::kBoolean) return Value::Text(left.integer != 0 ? "t" : "f");
    return Value::Text(text_ = spell(left));
  }
  const Value right = operands_[1].Evaluate(row);
  if (right.is_null()) return right;
  if (operator_ == Operator::kConcatenate) return Value::Text(text_ = spell(left) + spell(right));
  return operator_ < Operator::kAdd ? Compare(left, right) : Calculate(left.integer, right.integer);
}

}  // namespace unplug::engine
