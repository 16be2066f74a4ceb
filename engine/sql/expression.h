// Expressions over one row: columns, constants, parameters, comparisons, BETWEEN, AND, OR, NOT, IS
// NULL, integer arithmetic and ||.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/heap/row.h"
#include "engine/sql/syntax.h"
#include "engine/table/table_scan.h"

namespace unplug::engine {

// A boolean is the integer 0 or 1. A quoted literal, NULL or a parameter is kUntyped until its use
// says more.
enum class SqlType : uint8_t { kUntyped, kBoolean, kInt, kBigint, kText };

struct Parameter {
  SqlType type = SqlType::kUntyped;
  std::optional<std::string> text;  // nothing for NULL
};

// $1, $2 and so on.
struct Parameters {
  std::vector<Parameter> values;
  // Until then, compiling a statement adds the ones that it uses, and finds their types.
  bool bound = true;
};

// The columns and parameters that an expression can name.
struct Scope {
  // Returns the name or the * of a reference. Throws if it names another table.
  const SqlNode* LastPartOf(const PgQuery__ColumnRef& reference) const;
  std::string table;  // or its alias
  Schema columns;
  Parameters* parameters = nullptr;
};

class Expression {
 public:
  using Type = SqlType;

  // All of these check the types, so that only overflow and division by zero are left to fail.
  static Expression Compile(const SqlNode& node, const Scope& scope);
  static Expression Condition(const SqlNode& node, const Scope& scope);
  // Compiles a value for `column`. Takes the keyword DEFAULT too.
  static Expression Assignment(const SqlNode& node, const Scope& scope, const Column& column);
  static Expression OfColumn(const Schema& schema, size_t index);

  Type type() const { return type_; }
  bool IsSameColumn(const Expression& other) const {
    return operator_ == Operator::kColumn && other.operator_ == operator_ &&
           other.number_ == number_;
  }
  // Returns it as it is printed, with booleans spelled t and f.
  Expression AsOutput() &&;

  // Returns its value for the row. Text refers to the row or to this object, until the next call.
  Value Evaluate(const Row& row) const;
  bool Holds(const Row& row) const { return Evaluate(row).integer != 0; }

  // For a condition: narrows the ranges to what it demands of single columns.
  void Narrow(ColumnRanges& ranges) const;

 private:
  enum class Operator : uint8_t {
    kConstant,
    kColumn,
    kToText,
    kIsNull,
    kNot,
    kAnd,
    kOr,
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kModulo,
    kConcatenate,
  };

  Expression(Operator op, Type type) : operator_(op), type_(type) {}
  static Expression Of(Operator op, Type type, Expression operand);
  static Expression Constant(Type type, const Value& value);
  static Expression FromConstant(const PgQuery__AConst& constant);
  static Expression FromColumn(const PgQuery__ColumnRef& reference, const Scope& scope);
  static Expression FromLogic(const PgQuery__BoolExpr& logic, const Scope& scope);
  static Expression FromOperator(const PgQuery__AExpr& operation, const Scope& scope);
  static Expression FromParameter(const PgQuery__ParamRef& reference, const Scope& scope);
  static Expression FromBetween(const PgQuery__AExpr& operation, const Scope& scope);
  // Works it out now if both operands are constants.
  static Expression Combine(const std::string& symbol, Expression left, Expression right);
  // Gives an untyped constant this type.
  void Settle(Type type);

  Value EvaluateLogic(const Row& row) const;
  Value Compare(const Value& left, const Value& right) const;
  Value Calculate(int64_t left, int64_t right) const;

  Operator operator_;
  Type type_;
  Value::Kind constant_kind_ = Value::Kind::kNull;
  Parameters* parameters_ = nullptr;  // of one that has no type yet
  size_t parameter_ = 0;
  int64_t number_ = 0;        // a constant, or a column's index
  mutable std::string text_;  // a constant, or the last result
  std::vector<Expression> operands_;
};

}  // namespace unplug::engine
