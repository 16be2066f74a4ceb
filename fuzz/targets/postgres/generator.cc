#include "fuzz/targets/postgres/generator.h"

#include <algorithm>

#include "fuzz/search/draw.h"
#include "fuzz/search/injections.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz::postgres {
namespace {

using enum OperationKind;
using faults::Call;
using faults::Fault;

constexpr std::array kOfLoads = {kCopy, kTruncate, kIndex, kCheckpoint, kRollback};

// Operations that go together. A run that draws them has many.
struct Feature {
  uint32_t odds;
  std::vector<OperationKind> kinds;
};

const std::vector<Feature>& Features() {
  static const std::vector<Feature> kAll = {{3, {kExtend, kDelete, kVacuum}},
                                            {4, {kIndex, kUpdate}},
                                            {8, {kSavepoint}},
                                            {8, {kLock}},
                                            {5, {kPrepare, kResolve}},
                                            {7, {kSequence}},
                                            {8, {kRewrite}},
                                            {5, {kTablespace}},
                                            {7, {kDatabase}},
                                            {7, {kPadWal}},
                                            {5, {kStandbyRead}}};
  return kAll;
}

uint64_t DrawBits(uint32_t count, uint32_t odds) {
  uint64_t bits = 0;
  for (uint32_t bit = 0; bit < count; ++bit) bits |= uint64_t{DrawOneIn(odds) ? 1U : 0U} << bit;
  return bits;
}

void DrawShapes(const std::set<OperationKind>& kinds, bool loads, Knobs& knobs) {
  // A page of a sparse table is pruned at each chance, and a long scan leaves time for that.
  const bool churns = knobs.at(kChurn) != 0;
  knobs[kTablesKnob] = DrawFrom<uint32_t>({1, 1, 2, 3, kMaxTables});
  for (const auto& [name, odds] : {std::pair(kPartitioned, loads ? 2 : 5),
                                   {kByRange, 2},
                                   {kUnlogged, 8},
                                   {kVolatileDefault, 3},
                                   {kBeforeTrigger, 4},
                                   {kAfterTrigger, 6},
                                   {kPrimaryKey, 2},
                                   {kPlainStorage, 3},
                                   {kSparse, churns ? 2 : 5},
                                   {kSerial, kinds.contains(kSequence) ? 2 : 12}})
    knobs[name] = DrawBits(kMaxTables, odds);
  if (kinds.contains(kInsert) && DrawOneIn(5)) knobs[kFirstRows] = DrawScaled(10, 300);
  if (kinds.contains(kInsert) && DrawOneIn(churns ? 4 : 14)) {
    knobs[kFirstRows] = DrawBetween(kMaxFirstRows / 2, kMaxFirstRows);
    knobs[kSparse] |= 1;
    knobs[kTablesKnob] = 1;
  }
}

Knobs DrawKnobs(const std::set<OperationKind>& kinds, bool loads) {
  const bool has_standby = kinds.contains(kStandbyRead) || kinds.contains(kRestartPoint);
  Knobs knobs = WithAllKnobs({});
  for (const DrawnSetting& setting : DrawnSettings())
    knobs[setting.name] =
        DrawOneIn(setting.odds) ? DrawBetween(1, static_cast<uint32_t>(setting.values.size())) : 0;
  for (const auto& [name, odds] : {std::pair(kConcurrentIndexes, 2),
                                   {kRecycledWal, has_standby || kinds.contains(kPadWal) ? 2 : 12},
                                   {kManyNulls, 3},
                                   {kNoChecksums, 4},
                                   {kStallsAtReads, 6}})
    knobs[name] = DrawBits(1, odds);
  // The point of CONCURRENTLY is that rows change meanwhile.
  const bool builds_concurrently = kinds.contains(kIndex) && knobs.at(kConcurrentIndexes) != 0;
  if (kinds.contains(kUpdate)) knobs[kChurn] = DrawOneIn(8) != builds_concurrently ? 1 : 0;
  DrawShapes(kinds, loads, knobs);
  if (kinds.contains(kCheckpoint)) knobs[kCheckpointRace] = DrawFrom<uint32_t>({0, 1, 1, 2, 2});
  // A standby replays from its own restart points, which the work makes few of.
  knobs[kSettledStart] = DrawOneIn(4) != has_standby ? 1 : 0;
  knobs[kCopyDialects] = DrawOneIn(4) ? 0 : 1;
  knobs[kWalFiller] = DrawOneIn(3) ? kSegmentKib - DrawScaled(1, 400) : 0;
  knobs[kIndexMethods] = DrawOneIn(4) ? 0 : DrawBits(kIndexMethodNames.size(), 3);
  knobs[kStandby] = has_standby ? 1 : 0;
  if (DrawOneIn(has_standby ? 2 : 6))
    knobs[kIntermission] =
        DrawBetween(1, static_cast<uint32_t>(has_standby ? Intermission::kPromotion
                                                         : Intermission::kImmediateRestart));
  return knobs;
}

// Returns the kinds of a run for which the user has chosen none, and adds those of its features to
// the `favoured`.
std::set<OperationKind> DrawKinds(std::set<OperationKind>& favoured) {
  for (const Feature& feature : Features()) {
    if (DrawOneIn(feature.odds)) favoured.insert(feature.kinds.begin(), feature.kinds.end());
  }
  // These have WAL records for whole directories, whose replay depends on one another.
  if (favoured.contains(kDatabase) && DrawOneIn(2)) favoured.insert(kTablespace);
  if (favoured.contains(kDatabase) && DrawOneIn(2)) favoured.insert(kStandbyRead);
  std::set<OperationKind> kinds = favoured;
  if (favoured.contains(kStandbyRead)) kinds.insert(kRestartPoint);
  const uint32_t odds = DrawBetween(1, 2);
  for (uint8_t kind = 0; kind < format::Raw(kIndex); ++kind) {
    if (HasOperation(OperationKind{kind}) && DrawOneIn(odds)) kinds.insert(OperationKind{kind});
  }
  kinds.insert({kInsert, kCopy, kCommit, kCheckpoint});
  // What is new to PostgreSQL's files meets a checkpoint, or else is replayed from its beginning.
  if (DrawOneIn(3)) {
    kinds.erase(kCheckpoint);
  } else if (DrawOneIn(2)) {
    favoured.insert(kCheckpoint);
  }
  return kinds;
}

// What a client has to itself gets further: a vacuum cuts no table that others use.
void Reshape(Clients& clients, const std::set<OperationKind>& kinds) {
  if (DrawOneIn(4)) {
    for (const std::vector<Operation>& other : std::span(clients).subspan(1))
      clients[0].insert(clients[0].end(), other.begin(), other.end());
    clients.resize(1);
  }
  if (!kinds.contains(kVacuum) || DrawOneIn(2)) return;
  for (std::vector<Operation>& client : clients) {
    for (Operation operation : std::exchange(client, {})) {
      client.push_back(operation);
      if (operation.kind != format::Raw(kDelete) || DrawOneIn(2)) continue;
      operation.kind = format::Raw(kVacuum);
      operation.arguments[kVariantArgument] = static_cast<uint32_t>(DrawSeed());
      client.push_back(operation);
    }
  }
}

// Each kind of call gets the same share, and the recording then gives each place its own.
std::vector<faults::Injection> DrawErrors(const Run& run) {
  std::vector<faults::Injection> errors;
  for (const Call call : {Call::kRead, Call::kWrite, Call::kAllocate, Call::kTruncate, Call::kOpen,
                          Call::kRename, Call::kRemove}) {
    // Few lives make the rare calls, and an error for a call that is not made costs nothing.
    if (run.faults.Has(Fault::kIoError) && DrawOneIn(call == Call::kTruncate   ? 1
                                                     : call == Call::kAllocate ? 3
                                                                               : 8))
      errors.push_back(DrawIoError(call, 1000));
    // The next number is for the next place.
    if (call == Call::kTruncate && !errors.empty() && errors.back().call == call)
      ++errors.emplace_back(errors.back()).first;
  }
  if (run.faults.Has(Fault::kFsyncError) && DrawOneIn(4))
    errors.push_back({Call::kSync, faults::InjectedError::kIoError, DrawBetween(0, 1000), 1});
  std::erase_if(errors, [&](const faults::Injection& error) {
    // A write that fails may leave a part of a page.
    const bool tears = error.call == Call::kWrite || faults::IsLasting(AsOnRealDisk(error).error);
    return (tears && run.knobs.at(kFullPageWrites) != 0) ||
           (error.error == faults::InjectedError::kInterrupted && !run.profile->interrupted_calls);
  });
  return errors;
}

}  // namespace

const std::vector<std::string_view>& OperationNames() {
  static const std::vector<std::string_view> kAll = [] {
    std::vector<std::string_view> all(kOperationNames.begin(), kOperationNames.end());
    all.insert(all.end(), kPostgresOperationNames.begin(), kPostgresOperationNames.end());
    return all;
  }();
  return kAll;
}

bool HasOperation(OperationKind kind) {
  return kind != kCopyFile && (kind <= kIndex || kind >= kSavepoint);
}

bool Performs(const Run& run, OperationKind kind) {
  return std::ranges::any_of(run.lives, [&](const Life& life) {
    return std::ranges::any_of(life.clients, [&](const std::vector<Operation>& client) {
      return std::ranges::count(client, static_cast<uint32_t>(kind), &Operation::kind) > 0;
    });
  });
}

Workload DrawWorkload(uint64_t seed, const std::set<OperationKind>& chosen) {
  return DrawWithSeed(seed, [&] {
    std::set<OperationKind> favoured;
    std::set<OperationKind> kinds = chosen.empty() ? DrawKinds(favoured) : chosen;
    // No knob makes PostgreSQL's batches and extensions small, so some runs are bulk loads.
    const bool loads = kinds.contains(kCopy) && DrawOneIn(5);
    if (loads) {
      std::erase_if(kinds, [&](OperationKind kind) {
        return std::ranges::count(kOfLoads, kind) == 0 && !favoured.contains(kind);
      });
      favoured.insert(kCopy);
    }
    Workload workload{DrawKnobs(kinds, loads), DrawLives(kinds, loads || DrawOneIn(10), favoured)};
    // Most bugs of an index are in what changes it, and not in what builds it.
    if (chosen.empty() || chosen.contains(kIndex)) workload.knobs[kFirstIndexes] = DrawBits(1, 2);
    workload.lives.resize(
        std::min<size_t>(workload.lives.size(), DrawFrom<uint32_t>({1, 1, 2, 3})));
    for (Clients& clients : workload.lives) Reshape(clients, kinds);
    // A life with no clients only recovers, and is crashed in the midst of that.
    if (DrawOneIn(8)) workload.lives.resize(workload.lives.size() + DrawBetween(1, 2));
    return workload;
  });
}

void RefineRun(Run& run, faults::FaultSet allowed) {
  run = DrawWithSeed(~run.seed, [&] {
    Run drawn = run;
    // A campaign has far fewer runs than one on the engine, so each has more of the faults.
    for (const Fault fault : {Fault::kTear, Fault::kIoError}) {
      if (allowed.Has(fault) && DrawOneIn(2)) drawn.faults.Add(fault);
    }
    // Where no page may tear, some other fault must be left.
    if (!drawn.faults.Has(Fault::kLose) && !drawn.faults.Has(Fault::kKill))
      drawn.knobs[kFullPageWrites] = 0;
    const bool are_states_dear =
        Performs(drawn, kDatabase) || drawn.knobs.at(kFirstRows) >= kMaxFirstRows / 2;
    for (Life& life : drawn.lives) {
      life.schedule = {.seed = life.schedule.seed,
                       .slow_place_odds = DrawFrom<uint32_t>({0, 0, 4, 12, 32, 64})};
      std::erase_if(life.injections, CanBeRecorded);
      if (drawn.knobs.at(kStandby) == 0 && drawn.knobs.at(kIntermission) == 0 &&
          !life.clients.empty())
        std::ranges::copy(DrawErrors(drawn), std::back_inserter(life.injections));
      // Most faults show at some point with any few of its states.
      life.crash_points = life.clients.empty() ? 3 : DrawFrom<uint32_t>({4, 6, 10});
      if (are_states_dear) life.crash_points = std::min(life.crash_points, 5U);
      life.states_per_point = DrawFrom<uint32_t>({1, 1, 2});
    }
    return drawn;
  });
}

}  // namespace unplug::fuzz::postgres
