// Values and their types, as the protocol spells them.
#pragma once

#include <string>
#include <vector>

#include "engine/server/wire.h"
#include "engine/sql/query.h"

namespace unplug::engine {

int64_t OidOf(Expression::Type type);
// Returns the type with this number, or kUntyped where the client leaves the choice to us. Throws
// for a type that the engine lacks.
Expression::Type TypeOfOid(int64_t oid);
// Returns a parameter that came in binary, as it would have come in text.
std::string TextOfBinary(std::string_view bytes, Expression::Type type);
// Reads a list of format codes, and says which are binary.
std::vector<bool> ReadFormats(Fields& fields);
// Returns a format for each of `count` values. None or one stands for all.
std::vector<bool> FormatsFor(size_t count, std::vector<bool> given);

struct ResultFormat {
  Message Description() const;
  Message Encode(const Row& row) const;
  bool IsBinary(size_t column) const { return column < binary.size() && binary[column]; }

  ResultColumns columns;
  std::vector<bool> binary;
};

}  // namespace unplug::engine
