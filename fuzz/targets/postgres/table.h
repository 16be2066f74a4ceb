// A generated table, and the SQL that depends on its shape.
#pragma once

#include "engine/copy/copy_options.h"
#include "fuzz/search/run.h"

namespace unplug::fuzz::postgres {

// It has the columns of GeneratedSchema. The knobs give its shape, which is the same each time that
// it is created.
class Table {
 public:
  // Describes the table of this number. The knobs outlive it. The number is taken modulo their
  // count of tables.
  Table(const Knobs& knobs, uint64_t number);
  static std::vector<Table> All(const Knobs& knobs);

  const std::string& name() const { return name_; }
  // Returns the name of one of its partitions, or else its own.
  std::string LeafName(faults::Random& random) const;
  // Takes one of the knobs for shapes.
  bool Has(const char* shape) const { return (knobs_->at(shape) >> number_ & 1) != 0; }
  bool has_triggers() const;

  std::vector<std::string> Definition() const;
  std::string CopyStatement(const engine::CopyOptions& options) const;

 private:
  const Knobs* knobs_;
  uint64_t number_;
  std::string name_;
};

// For all triggers. It changes no row.
inline constexpr const char* kTriggerFunction =
    "CREATE OR REPLACE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; "
    "END'";

// Of which plain values are made.
inline constexpr char kPlainCharacter = 'x';

// Returns the value as SQL on one line.
std::string Literal(const engine::Value& value);

}  // namespace unplug::fuzz::postgres
