// The oracle's one error convention: a broken invariant throws Violation.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "engine/format/bytes.h"
#include "engine/format/file_names.h"
#include "faults/sim/scheduler.h"

namespace unplug::oracle {

// The oracle shares the engine's layouts and constants, and none of its logic.
using namespace format;  // NOLINT(google-build-using-namespace)

class Violation : public std::runtime_error {
 public:
  // `kind` names the invariant. The message's pattern, without its particulars, is the cause.
  template <typename... Args>
  Violation(const char* kind, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)),
        kind_(kind),
        cause_(fmt::string_view(message).data()) {}

  std::string_view kind() const { return kind_; }
  faults::Failure failure() const;

  // Returns the same violation, with the two sides of the comparison that failed.
  Violation Comparing(std::string expected, std::string seen) const {
    Violation violation = *this;
    violation.expected_ = std::move(expected);
    violation.seen_ = std::move(seen);
    return violation;
  }

 private:
  const char* kind_;
  const char* cause_;
  std::string expected_;
  std::string seen_;
};

inline std::string Describe(const PageId& page) {
  return fmt::format("block {} of {}/{}.{}", Raw(page.block), kTableDirectory, page.relation.number,
                     kForkNames.at(Raw(page.fork)));
}

}  // namespace unplug::oracle
