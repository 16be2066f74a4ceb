#include "engine/sql/definitions.h"

#include <algorithm>
#include <set>

#include "engine/copy/value_text.h"
#include "engine/sql/expression.h"

namespace unplug::engine {
namespace {

ColumnType TypeOf(const PgQuery__TypeName& type) {
  const std::string name = BuiltInNameOf({type.names, type.n_names});
  if (name != "int4" && name != "int8" && name != "text") {
    throw Error(ErrorCode::kUnsupported, "the type {} is not supported; use int, bigint or text",
                name);
  }
  AllowOnly(type.base, {"names"});
  if (name == "text") return ColumnType::kText;
  return name == "int4" ? ColumnType::kInt : ColumnType::kBigint;
}

void AddConstraint(const PgQuery__Constraint& constraint, Column& column) {
  if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL) {
    column.not_null = true;
  } else if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT) {
    const Expression expression = Expression::Assignment(*constraint.raw_expr, {}, column);
    const Value value = expression.Evaluate({});
    if (value.kind == Value::Kind::kText) column.default_text = value.text;
    if (value.kind == Value::Kind::kInteger) column.default_text = std::to_string(value.integer);
    // Refuses a default that is out of range now, and not at each later insert.
    DefaultOf(column);
  } else if (constraint.contype != PG_QUERY__CONSTR_TYPE__CONSTR_NULL) {
    const std::string_view kind =
        protobuf_c_enum_descriptor_get_value(&pg_query__constr_type__descriptor, constraint.contype)
            ->name;
    const std::string_view name = kind.substr(kind.find('_') + 1);
    throw Unsupported(fmt::format("a {}{} constraint", name, name == "FOREIGN" ? " KEY" : ""));
  }
}

struct Key {
  const PgQuery__Constraint* constraint;
  std::vector<std::string> columns;
};

bool IsKey(const PgQuery__Constraint& constraint) {
  return constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY ||
         constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_UNIQUE;
}

Column ColumnOf(const PgQuery__ColumnDef& definition, std::vector<Key>& keys) {
  AllowOnly(definition.base, {"colname", "type_name", "is_local", "constraints"});
  Column column{definition.colname, TypeOf(*definition.type_name)};
  std::set<int> kinds;
  for (const SqlNode* node : SqlNodes(definition.constraints, definition.n_constraints)) {
    const PgQuery__Constraint& constraint = *node->constraint;
    const bool repeated = !kinds.insert(constraint.contype).second;
    if ((repeated && constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT) ||
        (kinds.contains(PG_QUERY__CONSTR_TYPE__CONSTR_NULL) &&
         kinds.contains(PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL))) {
      throw Error(ErrorCode::kSyntax, "column \"{}\" has two defaults, or both NULL and NOT NULL",
                  column.name);
    }
    IsKey(constraint) ? keys.push_back({&constraint, {column.name}})
                      : AddConstraint(constraint, column);
  }
  return column;
}

CopyFormat FormatOf(const std::string& name) {
  if (name == "text") return CopyFormat::kText;
  if (name == "csv") return CopyFormat::kCsv;
  if (name == "binary") return CopyFormat::kBinary;
  throw Error(ErrorCode::kBadOption, "COPY format \"{}\" not recognized; use text, csv or binary",
              name);
}

void AddOption(const PgQuery__DefElem& option, CopyOptions& options) {
  const std::string_view name = option.defname;
  for (const auto& [known, value] : {std::pair{"delimiter", &options.delimiter},
                                     {"null", &options.null},
                                     {"quote", &options.quote},
                                     {"escape", &options.escape},
                                     {"default", &options.default_marker}}) {
    if (name != known) continue;
    if (option.arg == nullptr)
      throw Error(ErrorCode::kBadOption, "COPY option {} needs a value", name);
    *value = OptionText(option);
    return;
  }
  if (name == "format") {
    options.format = FormatOf(OptionText(option));
  } else if (name == "freeze") {
    options.freeze = ParseBoolean(OptionText(option), "FREEZE");
  } else if (name == "header" && strcasecmp(OptionText(option).c_str(), "match") == 0) {
    options.header = CopyHeader::kMatch;
  } else if (name == "header") {
    options.header =
        ParseBoolean(OptionText(option), "HEADER") ? CopyHeader::kPresent : CopyHeader::kNone;
  } else if (name != "encoding") {
    throw Unsupported(fmt::format("the COPY option {}", name));
  } else if (const std::string encoding = OptionText(option);
             strcasecmp(encoding.c_str(), "utf8") != 0 &&
             strcasecmp(encoding.c_str(), "utf-8") != 0) {
    throw Unsupported("an ENCODING other than UTF8");
  }
}

}  // namespace

Schema SchemaOf(const PgQuery__CreateStmt& create, std::vector<Index>& keys) {
  Schema schema;
  std::vector<Key> found;
  for (const SqlNode* element : SqlNodes(create.table_elts, create.n_table_elts)) {
    if (element->node_case == PG_QUERY__NODE__NODE_COLUMN_DEF) {
      schema.push_back(ColumnOf(*element->column_def, found));
    } else if (element->node_case == PG_QUERY__NODE__NODE_CONSTRAINT &&
               IsKey(*element->constraint)) {
      Key& key = found.emplace_back(Key{element->constraint});
      for (const SqlNode* column : SqlNodes(key.constraint->keys, key.constraint->n_keys))
        key.columns.push_back(StringOf(column));
    } else {
      throw Unsupported(*element);
    }
  }
  for (const Key& key : found) {
    AllowOnly(key.constraint->base, {"contype", "conname", "keys"});
    const bool primary = key.constraint->contype == PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY;
    if (primary && std::ranges::count(keys, Index::Kind::kPrimaryKey, &Index::kind) > 0) {
      throw Error(ErrorCode::kBadTableDefinition, "a table can have only one primary key");
    }
    keys.push_back({key.constraint->conname, ResolveColumns(schema, key.columns),
                    primary ? Index::Kind::kPrimaryKey : Index::Kind::kUnique});
    for (const size_t column : keys.back().columns) schema[column].not_null |= primary;
  }
  return schema;
}

CopyOptions CopyOptionsOf(const PgQuery__CopyStmt& copy) {
  CopyOptions options;
  std::set<std::string_view> seen;
  for (const SqlNode* option : SqlNodes(copy.options, copy.n_options)) {
    if (!seen.insert(option->def_elem->defname).second) {
      throw Error(ErrorCode::kSyntax, "COPY option {} is given twice", option->def_elem->defname);
    }
    AddOption(*option->def_elem, options);
  }
  for (const SqlNode* column : SqlNodes(copy.attlist, copy.n_attlist))
    options.columns.push_back(StringOf(column));
  return options;
}

Schema ParseColumns(const std::string& columns) {
  const Statement statement("CREATE TABLE t (" + columns + "\n)");
  if (statement.root()->node_case != PG_QUERY__NODE__NODE_CREATE_STMT)
    throw Unsupported(*statement.root());
  AllowOnly(statement.root()->create_stmt->base, {"relation", "table_elts"});
  std::vector<Index> keys;
  Schema schema = SchemaOf(*statement.root()->create_stmt, keys);
  // Parts of the user's file are loaded again and again.
  if (!keys.empty()) throw Unsupported("a PRIMARY KEY or UNIQUE constraint here");
  return schema;
}

CopyOptions ParseCopyOptions(const std::string& options) {
  if (options.empty()) return {};
  const Statement statement("COPY t FROM STDIN (" + options + "\n)");
  AllowOnly(statement.root()->copy_stmt->base, {"relation", "is_from", "options"});
  return CopyOptionsOf(*statement.root()->copy_stmt);
}

}  // namespace unplug::engine
