// Generates knobs and operations for the engine.
#pragma once

#include <set>

#include "engine/session/database.h"
#include "fuzz/search/target.h"
#include "fuzz/workload/operations.h"

namespace unplug::fuzz {

// Each run switches off a random share of the allowed operations, and weighs the rest at random.
// Knobs are mostly small, so that rare paths are near, and now and then large.
Workload GenerateWorkload(uint64_t seed, faults::FaultSet faults,
                          const std::set<OperationKind>& allowed);

// Draws the operations alone, for use inside DrawWithSeed. Those of a `large` run load much more.
// The `favoured` among the allowed are never switched off, and weigh more.
std::vector<Clients> DrawLives(const std::set<OperationKind>& allowed, bool large,
                               const std::set<OperationKind>& favoured = {});

// Whether the client begins by lurking.
inline bool Lurks(const std::vector<Operation>& client) {
  return !client.empty() && client[0].kind == format::Raw(OperationKind::kLurk);
}

// Returns the most that the operation's generated rows can take, and a bound on that in a generated
// run.
uint64_t InsertedBytes(const Operation& operation);
inline constexpr uint64_t kMaxOperationBytes = uint64_t{1} << 20;

// Throws BadCase for a knob or an operation that is out of range.
void ValidateWorkload(const Run& run);
// Does the same for the operations alone.
void ValidateOperations(const Run& run);

// Returns the knobs that a case may leave out, and what they then are.
Knobs DefaultKnobs();
uint64_t KnobOf(const Knobs& knobs, const std::string& name);

engine::DatabaseOptions DatabaseOptionsFor(const Knobs& knobs);

// The knobs that are the workload's own.
inline constexpr const char* kTablesKnob = "tables";
inline constexpr const char* kAsyncCommitOddsKnob = "async-commit-odds";
inline constexpr const char* kTableKindsKnob = "table-kinds";
inline constexpr const char* kFirstTablesKnob = "first-tables-seed";
inline constexpr const char* kIndexOddsKnob = "index-odds";
inline constexpr const char* kMeetingKnob = "meeting-us";
inline constexpr const char* kEdgeOddsKnob = "edge-odds";
inline constexpr const char* kStandbyKnob = "standby";

}  // namespace unplug::fuzz
