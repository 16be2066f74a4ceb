// The names by which a property's case is known.
#pragma once

namespace unplug::fuzz {

inline constexpr const char* kPropertyTarget = "property";
// The one kind of operation that a property has.
inline constexpr const char* kDrawnOperation = "drawn";

}  // namespace unplug::fuzz
