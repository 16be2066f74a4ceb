// The option --ops, which the targets with this workload share.
#pragma once

#include <set>
#include <span>

#include "fuzz/case/options.h"
#include "fuzz/case/user_input.h"
#include "fuzz/workload/operations.h"

namespace unplug::fuzz {

inline constexpr const char* kOperationsFlag = "ops";
// Holds the flag's value. No case needs it.
inline constexpr const char* kOperationsSetting = "operations-to-generate";

inline Option OperationsOption() {
  return {kOperationsFlag, Option::Type::kNames, "LIST",
          "Operations to generate, such as copy,delete,vacuum (default: all)",
          Option::kDecidesRuns};
}

// Returns the kinds that the setting names, which are none for all. Throws BadInput.
inline std::set<OperationKind> OperationsOf(
    const Settings& settings, std::span<const std::string_view> names = kOperationNames) {
  std::set<OperationKind> kinds;
  const std::string list = SettingOf(settings, kOperationsSetting);
  for (const std::string_view name : SplitList(list))
    kinds.insert(static_cast<OperationKind>(Choose("--ops", name, names)));
  return kinds;
}

}  // namespace unplug::fuzz
