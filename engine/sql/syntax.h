// Statements as libpg_query parses them, and the means to refuse what the engine cannot do.
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/env/error.h"

namespace unplug::engine {

using SqlNode = PgQuery__Node;
using SqlNodes = std::span<SqlNode* const>;

inline constexpr size_t kMaxStatementBytes = size_t{16} << 20;

// The parse tree of a statement, or of several.
class Statement {
 public:
  enum class Count : uint8_t { kAtMostOne, kAny };

  // Parses the text, or throws kSyntax.
  explicit Statement(std::string source, Count count = Count::kAtMostOne);

  // Returns the number of statements, which is zero for only comments and white space.
  size_t size() const { return tree_->n_stmts; }
  // Returns a statement's tree, or null past the last.
  const SqlNode* root(size_t index = 0) const;
  std::string TextOf(size_t index) const;

 private:
  std::string text_;
  std::unique_ptr<PgQuery__ParseResult, void (*)(PgQuery__ParseResult*)> tree_;
};

struct StatementEnd {
  size_t length = 0;     // of the first statement with its semicolon; zero if it is not whole
  size_t resume_at = 0;  // if not: the search can go on from here once there is more text
  // If the text ends inside a comment or a quotation: what opens such a one. It must then be put
  // before the text from `resume_at` on.
  std::string opener;
};
StatementEnd FindStatementEnd(const std::string& text);

// Whether the statement has the keyword STDIN or STDOUT. Its tree shows only an empty file name.
bool NamesAStandardStream(const std::string& text);

// Returns a statement's leading keywords, such as CREATE INDEX.
std::string KindOfStatement(const std::string& text);

Error Unsupported(std::string_view what);
// Names the kind of node.
Error Unsupported(const SqlNode& node);

// Refuses a node that uses any clause but these, so that none is silently ignored.
void AllowOnly(const ProtobufCMessage& node, std::initializer_list<std::string_view> fields);

std::string StringOf(const SqlNode* node);
// Returns the built-in name of a type, a function or an operator.
std::string BuiltInNameOf(SqlNodes parts);
// Accepts the schema `public`, where all tables are.
std::string TableNameOf(const PgQuery__RangeVar* table);
std::string TableNameOf(SqlNodes parts);

// Returns the value of an option such as (DELIMITER ';') or (FREEZE).
std::string OptionText(const PgQuery__DefElem& option);
bool ParseBoolean(const std::string& text, std::string_view name);

}  // namespace unplug::engine
