#include "engine/sql/syntax.h"

#include <pg_query.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <numeric>
#include <vector>

#include "engine/copy/value_text.h"

namespace unplug::engine {
namespace {

// The parser's library and our own compiler both recurse over expressions.
constexpr size_t kMaxNesting = 1000;
constexpr size_t kMaxNestedTokens = 2 * kMaxNesting + 4;
// These nest their operands with no brackets, and across an AND or a comma.
constexpr std::array kChainingTokens = {PG_QUERY__TOKEN__UNION,   PG_QUERY__TOKEN__INTERSECT,
                                        PG_QUERY__TOKEN__EXCEPT,  PG_QUERY__TOKEN__JOIN,
                                        PG_QUERY__TOKEN__BETWEEN, PG_QUERY__TOKEN__CASE};

using Tokens = std::unique_ptr<PgQuery__ScanResult, void (*)(PgQuery__ScanResult*)>;

// Null if the text cannot be cut into tokens; `error_place` then counts characters from 1.
Tokens Scan(const std::string& text, std::string& error, size_t& error_place) {
  const PgQueryScanResult result = pg_query_scan(text.c_str());
  Tokens tokens(nullptr, [](PgQuery__ScanResult* scan) {
    pg_query__scan_result__free_unpacked(scan, nullptr);
  });
  if (result.error != nullptr) {
    error = result.error->message;
    error_place = std::max(result.error->cursorpos, 1);
  } else {
    tokens.reset(pg_query__scan_result__unpack(nullptr, result.pbuf.len,
                                               reinterpret_cast<const uint8_t*>(result.pbuf.data)));
  }
  pg_query_free_scan_result(result);
  return tokens;
}

// A tree is no deeper than the tokens of the list items that are open at once are many.
void CheckNesting(const std::string& text) {
  std::string error;
  size_t place = 0;
  const Tokens tokens =
      text.size() > kMaxNesting ? Scan(text, error, place) : Tokens(nullptr, nullptr);
  if (!tokens) return;
  std::vector<size_t> open = {0};
  size_t depth = 0;
  size_t chained = 0;
  for (const PgQuery__ScanToken* token : std::span(tokens->tokens, tokens->n_tokens)) {
    const int kind = token->token;
    if (kind == PG_QUERY__TOKEN__SQL_COMMENT || kind == PG_QUERY__TOKEN__C_COMMENT) continue;
    chained += 2 * std::ranges::count(kChainingTokens, token->token);
    ++depth;
    if (kind == '(' || kind == '[') open.push_back(depth);
    if (kind == ';') chained = 0;
    if (kind == ';' || kind == ',' || kind == PG_QUERY__TOKEN__AND || kind == PG_QUERY__TOKEN__OR ||
        kind == ')' || kind == ']')
      depth = open.back();
    if ((kind == ')' || kind == ']') && open.size() > 1) open.pop_back();
    if (depth + chained > kMaxNestedTokens) {
      throw Error(ErrorCode::kLimit, "the statement is nested more than {} deep", kMaxNesting);
    }
  }
}

size_t ByteOfCharacter(const std::string& text, size_t characters_before) {
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if ((text[at] & 0xc0) != 0x80 && characters_before-- == 0) break;
  }
  return at;
}

// Returns the text that reopens a comment or a quotation that is not closed.
std::string OpenerOf(std::string_view token) {
  if (token.starts_with('$')) return std::string(token.substr(0, token.find('$', 1) + 1));
  if (!token.starts_with("/*")) return std::string(token.substr(0, token.find_first_of("'\"") + 1));
  // Comments nest.
  constexpr std::string_view kLevel = "/* ";
  std::string opener;
  for (size_t at = 0; at < token.size(); ++at) {
    const std::string_view pair = token.substr(at, 2);
    if (pair == "/*") opener += kLevel;
    if (pair == "*/") opener.resize(opener.size() - kLevel.size());
    if (pair == "/*" || pair == "*/") ++at;
  }
  return opener;
}

bool IsSet(const ProtobufCMessage& node, const ProtobufCFieldDescriptor& field) {
  const auto load = [&]<typename T>(unsigned offset, T value) {
    std::memcpy(static_cast<void*>(&value), reinterpret_cast<const char*>(&node) + offset,
                sizeof(T));
    return value;
  };
  if (field.label == PROTOBUF_C_LABEL_REPEATED) return load(field.quantifier_offset, size_t{0}) > 0;
  switch (field.type) {
    case PROTOBUF_C_TYPE_MESSAGE:
      return load(field.offset, uintptr_t{0}) != 0;
    case PROTOBUF_C_TYPE_STRING:
      return *load(field.offset, "") != '\0';
    case PROTOBUF_C_TYPE_BOOL:
      return load(field.offset, 0) != 0;
    // Zero is "undefined", and the first real value is the plain case.
    case PROTOBUF_C_TYPE_ENUM:
      return load(field.offset, 0) > 1;
    default:
      return false;
  }
}

// What a user would call a field or a node of the parse tree.
std::string SqlNameOf(std::string name) {
  static const std::map<std::string_view, const char*> kNames = {
      {"group_clause", "GROUP BY"},
      {"sort_clause", "ORDER BY here"},
      {"locking_clause", "FOR UPDATE or FOR SHARE"},
      {"op", "UNION, INTERSECT or EXCEPT"},
      {"values_lists", "VALUES here"},
      {"inh_relations", "INHERITS"},
      {"partspec", "PARTITION BY here"},
      {"oncommit", "ON COMMIT"},
      {"on_commit", "ON COMMIT"},
      {"skip_data", "WITH NO DATA"},
      {"col_names", "a column list"},
      {"concurrent", "CONCURRENTLY"},
      {"index_including_params", "INCLUDE"},
      {"options", "an option list here"},
      {"coll_clause", "COLLATE"},
      {"typmods", "a type modifier"},
      {"array_bounds", "an array type"},
      {"is_program", "COPY with PROGRAM"},
      {"join_expr", "JOIN"},
      {"sub_link", "a subquery"},
      {"range_subselect", "a subquery"},
      {"range_function", "a function in FROM"},
      {"type_cast", "a cast"},
      {"case_expr", "CASE"},
      {"func_call", "a function other than a lone count(*)"},
      {"constraint", "a table constraint other than PRIMARY KEY or UNIQUE"},
      {"va_cols", "a column list"},
      {"savepoint_name", "SAVEPOINT"},
      {"chain", "AND CHAIN"},

      {"sqlvalue_function", "a function"},
      {"multi_assign_ref", "SET with a list of columns"},
      {"indirection", "a qualified or subscripted column here"},
      {"a_star", "* here"},
      {"set_to_default", "DEFAULT here"}};
  if (const auto found = kNames.find(name); found != kNames.end()) return found->second;
  for (const std::string_view suffix : {"_clause", "_list", "_expr"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  for (char& c : name) c = c == '_' ? ' ' : static_cast<char>(std::toupper(c));
  return name;
}

}  // namespace

Statement::Statement(std::string source, Count count)
    : text_(std::move(source)), tree_(nullptr, [](PgQuery__ParseResult* tree) {
        pg_query__parse_result__free_unpacked(tree, nullptr);
      }) {
  const std::string& text = text_;
  if (text.size() > kMaxStatementBytes)
    throw Error(ErrorCode::kLimit, "the statement is longer than 16 MiB; load data with COPY");
  CheckUtf8(text);
  CheckNesting(text);
  const PgQueryProtobufParseResult result = pg_query_parse_protobuf(text.c_str());
  const std::string error = result.error != nullptr ? result.error->message : "";
  if (error.empty()) {
    tree_.reset(pg_query__parse_result__unpack(
        nullptr, result.parse_tree.len, reinterpret_cast<const uint8_t*>(result.parse_tree.data)));
  }
  pg_query_free_protobuf_parse_result(result);
  if (error.ends_with("\"\\\""))
    throw Unsupported("a backslash command of psql, such as \\copy for COPY,");
  if (!tree_) throw Error(ErrorCode::kSyntax, "{}", error.size() > 200 ? Excerpt(error) : error);
  if (size() > 1 && count == Count::kAtMostOne)
    throw Error(ErrorCode::kSyntax, "only one statement is expected here");
}

const SqlNode* Statement::root(size_t index) const {
  return index < size() ? tree_->stmts[index]->stmt : nullptr;
}

std::string Statement::TextOf(size_t index) const {
  const PgQuery__RawStmt& statement = *tree_->stmts[index];
  return text_.substr(statement.stmt_location,
                      statement.stmt_len == 0 ? std::string::npos : statement.stmt_len);
}

StatementEnd FindStatementEnd(const std::string& text) {
  std::string error;
  size_t place = 0;
  Tokens tokens = Scan(text, error, place);
  // More text cannot mend any other bad token. The parser then says what is wrong.
  const bool hopeless = !tokens && !error.starts_with("unterminated");
  const size_t bad_token = tokens ? text.size() : ByteOfCharacter(text, place - 1);
  // A whole statement may come before the bad or unfinished token.
  if (!tokens) tokens = Scan(text.substr(0, bad_token), error, place);
  StatementEnd end{hopeless ? text.size() : 0};
  for (size_t i = 0; tokens && i < tokens->n_tokens; ++i) {
    const PgQuery__ScanToken& token = *tokens->tokens[i];
    if (static_cast<int>(token.token) == ';') return {static_cast<size_t>(token.end)};
    end.resume_at = token.start;
  }
  if (hopeless || bad_token == text.size()) return end;
  return {0, text.size(), OpenerOf(std::string_view(text).substr(bad_token))};
}

bool NamesAStandardStream(const std::string& text) {
  std::string error;
  size_t place = 0;
  const Tokens tokens = Scan(text, error, place);
  return tokens && std::ranges::any_of(std::span(tokens->tokens, tokens->n_tokens),
                                       [](const PgQuery__ScanToken* token) {
                                         return token->token == PG_QUERY__TOKEN__STDIN ||
                                                token->token == PG_QUERY__TOKEN__STDOUT;
                                       });
}

std::string KindOfStatement(const std::string& text) {
  constexpr int kMaxWords = 3;
  std::string error;
  size_t place = 0;
  const Tokens tokens = Scan(text, error, place);
  std::string kind;
  int words = 0;
  for (size_t i = 0; tokens && i < tokens->n_tokens && words < kMaxWords; ++i) {
    const PgQuery__ScanToken& token = *tokens->tokens[i];
    const bool keyword = token.keyword_kind != PG_QUERY__KEYWORD_KIND__NO_KEYWORD;
    if (!keyword && words > 0) break;
    if (keyword)
      kind += (words++ > 0 ? " " : "") + text.substr(token.start, token.end - token.start);
  }
  for (char& c : kind) c = static_cast<char>(std::toupper(c));
  return kind;
}

Error Unsupported(std::string_view what) {
  return {ErrorCode::kUnsupported, "{} is not supported", what};
}

Error Unsupported(const SqlNode& node) {
  const ProtobufCFieldDescriptor* kind =
      protobuf_c_message_descriptor_get_field(node.base.descriptor, node.node_case);
  return Unsupported(kind == nullptr ? "an empty clause" : SqlNameOf(kind->name));
}

void AllowOnly(const ProtobufCMessage& node, std::initializer_list<std::string_view> fields) {
  for (const ProtobufCFieldDescriptor& field :
       std::span(node.descriptor->fields, node.descriptor->n_fields)) {
    if (IsSet(node, field) && std::ranges::count(fields, field.name) == 0)
      throw Unsupported(SqlNameOf(field.name));
  }
}

std::string StringOf(const SqlNode* node) {
  if (node->node_case != PG_QUERY__NODE__NODE_STRING) throw Unsupported(*node);
  return node->string->sval;
}

std::string BuiltInNameOf(SqlNodes parts) {
  if (parts.size() > 2 || (parts.size() == 2 && StringOf(parts[0]) != "pg_catalog"))
    throw Unsupported("a type, function or operator of another schema");
  return StringOf(parts.back());
}

std::string TableNameOf(const PgQuery__RangeVar* table) {
  const std::string_view schema = table->schemaname;
  if (*table->catalogname != '\0' || (!schema.empty() && schema != "public"))
    throw Unsupported("a schema other than public");

  return table->relname;
}

std::string TableNameOf(SqlNodes parts) {
  if (parts.size() > 2 || (parts.size() == 2 && StringOf(parts[0]) != "public"))
    throw Unsupported("a schema other than public");
  return StringOf(parts.back());
}

std::string OptionText(const PgQuery__DefElem& option) {
  if (option.arg == nullptr) return "true";
  switch (option.arg->node_case) {
    case PG_QUERY__NODE__NODE_INTEGER:
      return std::to_string(option.arg->integer->ival);
    case PG_QUERY__NODE__NODE_BOOLEAN:
      return option.arg->boolean->boolval != 0 ? "true" : "false";
    case PG_QUERY__NODE__NODE_STRING:
      return option.arg->string->sval;
    default:
      throw Error(ErrorCode::kBadOption, "option {} takes a word or a string", option.defname);
  }
}

bool ParseBoolean(const std::string& text, std::string_view name) {
  const auto is = [&](const char* word) { return strcasecmp(text.c_str(), word) == 0; };
  if (std::ranges::any_of(std::array{"true", "t", "yes", "on", "1"}, is)) return true;
  if (std::ranges::any_of(std::array{"false", "f", "no", "off", "0"}, is)) return false;
  throw Error(ErrorCode::kBadOption, "{} takes true or false, and not \"{}\"", name, Excerpt(text));
}

}  // namespace unplug::engine
