#include "fuzz/targets/postgres/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr size_t kLongestPlainLiteral = 16;

// By hash, the rows of one statement take turns among the partitions. By range they come in runs.
constexpr std::array kHashBounds = {"WITH (MODULUS 2, REMAINDER 0)",
                                    "WITH (MODULUS 2, REMAINDER 1)"};
constexpr std::array kRangeBounds = {"FROM (MINVALUE) TO (40)", "FROM (40) TO (400)",
                                     "FROM (400) TO (MAXVALUE)"};

}  // namespace

Table::Table(const Knobs& knobs, uint64_t number)
    : knobs_(&knobs), number_(number % knobs.at(kTablesKnob)), name_(fmt::format("t{}", number_)) {}

std::vector<Table> Table::All(const Knobs& knobs) {
  std::vector<Table> tables;
  while (tables.size() < knobs.at(kTablesKnob)) tables.emplace_back(knobs, tables.size());
  return tables;
}

std::string Table::LeafName(faults::Random& random) const {
  if (!Has(kPartitioned)) return name_;
  return fmt::format("{}_{}", name_,
                     random.Between(1, Has(kByRange) ? kRangeBounds.size() : kHashBounds.size()));
}

bool Table::has_triggers() const { return Has(kBeforeTrigger) || Has(kAfterTrigger); }

std::vector<std::string> Table::Definition() const {
  const char* create = Has(kUnlogged) ? "CREATE UNLOGGED TABLE" : "CREATE TABLE";
  const std::string columns =
      fmt::format("(id bigint {}, n int DEFAULT 7, body text{}{})",
                  Has(kPrimaryKey) ? "PRIMARY KEY" : "NOT NULL",
                  Has(kVolatileDefault) ? ", lot float8 DEFAULT random()" : "",
                  Has(kSerial) ? ", serial_no bigserial" : "");
  const char* options = Has(kSparse) ? " WITH (fillfactor = 10)" : "";
  std::vector<std::string> statements;
  if (Has(kPartitioned)) {
    statements.push_back(fmt::format("CREATE TABLE {} {} PARTITION BY {} (id)", name_, columns,
                                     Has(kByRange) ? "RANGE" : "HASH"));
    using Bounds = std::span<const char* const>;
    for (const char* bounds : Has(kByRange) ? Bounds(kRangeBounds) : Bounds(kHashBounds))
      statements.push_back(fmt::format("{0} {1}_{2} PARTITION OF {1} FOR VALUES {3}{4}", create,
                                       name_, statements.size(), bounds, options));
  } else {
    statements.push_back(fmt::format("{} {} {}{}", create, name_, columns, options));
  }
  if (Has(kPlainStorage))
    statements.push_back(fmt::format("ALTER TABLE {} ALTER body SET STORAGE PLAIN", name_));
  for (const auto& [shape, when] :
       {std::pair(kBeforeTrigger, "BEFORE"), std::pair(kAfterTrigger, "AFTER")}) {
    if (Has(shape))
      statements.push_back(fmt::format(
          "CREATE TRIGGER keep_{0} {0} INSERT ON {1} FOR EACH ROW EXECUTE FUNCTION keep_row()",
          when, name_));
  }
  return statements;
}

std::string Table::CopyStatement(const engine::CopyOptions& options) const {
  std::vector<std::string> words;
  if (options.format != engine::CopyFormat::kText)
    words.emplace_back(options.format == engine::CopyFormat::kCsv ? "FORMAT csv" : "FORMAT binary");
  if (options.header != engine::CopyHeader::kNone) words.emplace_back("HEADER");
  if (options.freeze) words.emplace_back("FREEZE");
  for (const auto& [name, value] :
       {std::pair("DELIMITER", &options.delimiter), std::pair("NULL", &options.null),
        std::pair("QUOTE", &options.quote), std::pair("ESCAPE", &options.escape)}) {
    if (*value) words.push_back(fmt::format("{} {}", name, Literal(engine::Value::Text(**value))));
  }
  std::string columns = Has(kVolatileDefault) || Has(kSerial) ? " (id, n, body)" : "";
  if (!options.columns.empty()) columns = fmt::format(" ({})", fmt::join(options.columns, ", "));
  return fmt::format("COPY {}{} FROM STDIN{}", name_, columns,
                     words.empty() ? "" : fmt::format(" ({})", fmt::join(words, ", ")));
}

std::string Literal(const engine::Value& value) {
  if (value.is_null()) return "NULL";
  if (value.kind == engine::Value::Kind::kInteger) return std::to_string(value.integer);
  if (value.text.size() > kLongestPlainLiteral &&
      value.text.find_first_not_of(kPlainCharacter) == std::string::npos)
    return fmt::format("repeat('{}', {})", kPlainCharacter, value.text.size());
  std::string text = "E'";
  for (const char c : value.text) {
    const size_t special = std::string_view("\\'\n\r\t").find(c);
    if (special != std::string_view::npos) text += '\\';
    text += special == std::string_view::npos ? c : "\\'nrt"[special];
  }
  return text + '\'';
}

}  // namespace unplug::fuzz::postgres
