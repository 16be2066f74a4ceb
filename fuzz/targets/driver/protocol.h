// The lines that unplug and a driver send each other. docs/drivers.md has the contract.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "oracle/key_value_model.h"

namespace unplug::fuzz::driver {

struct Request {
  enum class Kind : uint8_t { kWrite, kRead, kAction };

  // Returns it as one line, with its newline.
  std::string Line() const;
  // Returns words such as "write k1 (20 bytes), delete k2".
  std::string Describe() const;
  oracle::KeyWrite AsWrite() const;

  Kind kind{};
  std::map<std::string, std::optional<std::string>> changes;  // nothing deletes
  std::string action;
  uint64_t id = 0;
  size_t client = 0;
};

// The driver has not kept to the contract. The words quote the line.
class ProtocolError : public std::runtime_error {
 public:
  ProtocolError(std::string_view fault, std::string_view line);
};

struct Answer {
  // Reads a line, or throws ProtocolError. The first line of a driver has no id.
  static Answer Parse(const std::string& line);
  // Throws ProtocolError unless it has what an answer to this request needs.
  void RequireFit(const Request& request, std::string_view line) const;

  std::optional<uint64_t> id;
  bool ok = false;
  std::string error;
  std::optional<oracle::Values> rows;
};

}  // namespace unplug::fuzz::driver
