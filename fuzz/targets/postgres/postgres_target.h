// An unmodified PostgreSQL as a target.
#pragma once

#include "fuzz/search/target_kind.h"

namespace unplug::fuzz::postgres {

inline constexpr const char* kTargetName = "postgres";

TargetKind PostgresKind();

}  // namespace unplug::fuzz::postgres
