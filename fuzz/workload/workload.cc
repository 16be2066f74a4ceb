#include "fuzz/workload/workload.h"

#include "fuzz/case/case_file.h"
#include "fuzz/search/draw.h"
#include "fuzz/workload/tables.h"

namespace unplug::fuzz {
namespace {

using faults::Fault;

constexpr uint32_t kKiB = 1024;
constexpr uint32_t kMaxTextBytes = 8000;
constexpr uint32_t kMaxLurkedStalls = 200;

// How one run's operations lean.
struct Mix {
  std::vector<OperationKind> kinds;  // each as often as its weight
  uint32_t text_bytes = 0;           // the most in a row
  uint32_t copy_bytes = 0;           // the most in a COPY
  uint32_t rows = 0;                 // the most in any other operation
  bool odd_widths = false;           // whether some operations have a width of their own
};

bool KeepPagesWhole(faults::FaultSet faults) {
  return (faults & faults::FaultSet{Fault::kLose, Fault::kKill, Fault::kFsyncError}) == faults;
}

Knobs DrawKnobs(faults::FaultSet faults, bool large) {
  return {
      {"buffers", large ? DrawBetween(128, 1024) : DrawScaled(8, 64)},
      {"segment-blocks",
       large ? DrawFrom<uint32_t>({32, 100, 131072}) : DrawFrom<uint32_t>({1, 2, 4, 7, 16, 64})},
      {"wal-segment-bytes", DrawFrom<uint32_t>({16, 32, 64, 256}) * kKiB},
      {"free-space-leaves", DrawFrom<uint32_t>({4, 4, 8, 16, 64, 2048})},
      {"visibility-bits", DrawFrom<uint32_t>({2, 3, 8, 20, format::kMaxVisibilityBits})},
      {"commit-log-bits", DrawFrom<uint32_t>({8, 32, format::kMaxCommitLogBits})},
      {"wal-buffer-bytes", DrawFrom<uint32_t>({1, 8, 64, 1024}) * kKiB},
      {"checkpoint-bytes", DrawFrom<uint32_t>({24, 64, 128, 256, 1024}) * kKiB},
      {"page-images", KeepPagesWhole(faults) && !DrawOneIn(4) ? 0 : 1},
      {"copy-batch-rows", large ? 1000 : DrawScaled(1, 100)},
      {"flush-delay-us", DrawScaled(50, 50'000)},
      {kTablesKnob, DrawFrom<uint32_t>({1, 1, 2, 3, 4})},
      {kAsyncCommitOddsKnob, DrawFrom<uint32_t>({0, 0, 1, 2, 5})},
  };
}

// Each part of the engine beyond plain tables is off in most runs, so that the rest keep their
// depth.
void DrawParts(Knobs& knobs, std::set<OperationKind>& allowed) {
  knobs.merge(DefaultKnobs());
  if (DrawOneIn(2))
    knobs["visibility-gap"] = format::kMaxVisibilityBits / knobs["visibility-bits"] - 1;
  knobs[kEdgeOddsKnob] = DrawFrom<uint32_t>({0, 16, 3});
  const bool plain = DrawOneIn(3);
  const auto on = [&](uint32_t odds) { return !plain && DrawOneIn(odds); };
  for (const uint64_t kind : {kUnloggedTables, kPartitionedTables, kTemporaryTables}) {
    if (on(4)) knobs[kTableKindsKnob] |= kind;
  }
  if (!plain) knobs[kFirstTablesKnob] = DrawBetween(1, 1000);
  if (on(4)) knobs["physical-log"] = 1;
  if (on(5)) {
    knobs[kStandbyKnob] = 1;
    knobs["wal-keep-bytes"] = DrawFrom<uint32_t>({0, 256, 4096}) * kKiB;
  }
  if ((knobs[kTableKindsKnob] & kTemporaryTables) != 0) knobs["local-buffers"] = DrawScaled(6, 32);

  std::set<OperationKind> fewer = allowed;
  if (on(2)) {
    knobs[kIndexOddsKnob] = DrawFrom<uint32_t>({1, 1, 2});
    knobs["index-fanout"] = DrawFrom<uint32_t>({3, 4, 8, 24, UINT16_MAX});
  } else {
    for (const OperationKind kind :
         {OperationKind::kIndex, OperationKind::kLookup, OperationKind::kDuplicate})
      fewer.erase(kind);
  }
  for (const OperationKind kind :
       {OperationKind::kClone, OperationKind::kCancel, OperationKind::kMistake}) {
    if (!on(3)) fewer.erase(kind);
  }
  if (!fewer.empty()) allowed = fewer;
}

uint32_t UsualWeight(OperationKind kind) {
  switch (kind) {
    case OperationKind::kDelete:
    case OperationKind::kVacuum:
      return 5;
    case OperationKind::kInsert:
    case OperationKind::kCommit:
      return 4;
    case OperationKind::kCreate:
    case OperationKind::kDrop:
    case OperationKind::kTruncate:
    case OperationKind::kRollback:
    case OperationKind::kDuplicate:
    case OperationKind::kClone:
    case OperationKind::kMistake:
      return 1;
    default:
      return 2;
  }
}

Mix DrawMix(const std::set<OperationKind>& allowed, bool large,
            const std::set<OperationKind>& favoured) {
  Mix mix{.text_bytes = DrawFrom<uint32_t>({0, 30, 400, 1500, 4000, kMaxTextBytes}),
          .copy_bytes = (large ? 400 : DrawFrom<uint32_t>({2, 16, 48})) * kKiB,
          .rows = DrawFrom<uint32_t>({2, 12, 12}),
          .odd_widths = DrawOneIn(2)};
  // With few kinds, each meets each other one often.
  const uint32_t off_in_four = DrawFrom<uint32_t>({1, 1, 2});
  for (const OperationKind kind : allowed) {
    const bool off = DrawBetween(1, 4) <= off_in_four && kind != OperationKind::kCommit;
    const uint32_t factor = favoured.contains(kind) ? DrawFrom<uint32_t>({2, 4, 8})
                            : off                   ? 0
                                                    : DrawFrom<uint32_t>({1, 1, 3});
    mix.kinds.insert(mix.kinds.end(), size_t{UsualWeight(kind)} * factor, kind);
  }
  if (mix.kinds.empty()) mix.kinds.assign(allowed.begin(), allowed.end());
  return mix;
}

Operation DrawOperation(const Mix& mix) {
  constexpr uint32_t kRowOverheadBytes = 120;
  const OperationKind kind = mix.kinds[DrawBetween(0, static_cast<uint32_t>(mix.kinds.size()) - 1)];
  const uint64_t bits = DrawSeed();
  const uint32_t width =
      mix.odd_widths && bits % 8 == 0 ? DrawScaled(0, kMaxTextBytes) : mix.text_bytes;
  uint32_t amount = 0;
  switch (kind) {
    case OperationKind::kCopy:
      amount =
          DrawBetween(0, mix.copy_bytes / (width / 2 + kRowOverheadBytes) >> DrawBetween(0, 3));
      break;
    case OperationKind::kCopyFile:
      amount = DrawScaled(1, 1U << 20);
      break;
    case OperationKind::kSleep:
      amount = DrawScaled(1, 20'000);
      break;
    case OperationKind::kExtend:
      amount = DrawScaled(1, std::min(mix.rows, 4U));
      break;
    default:
      amount = DrawScaled(1, mix.rows);
  }
  return {
      format::Raw(kind),
      {static_cast<uint32_t>(bits >> 8 & 0xff), amount, width, static_cast<uint32_t>(bits >> 32)}};
}

// Adds a client that tries one operation in each stall of the others, so that this meets their work
// at nearly each of its places: one of their own operations, or a checkpoint or a vacuum.
void AddLurker(Clients& clients, const std::set<OperationKind>& allowed) {
  const std::vector<Operation>& model =
      clients[DrawBetween(0, static_cast<uint32_t>(clients.size()) - 1)];
  Operation operation = model[DrawBetween(0, static_cast<uint32_t>(model.size()) - 1)];
  const auto drawn = static_cast<OperationKind>(operation.kind);
  const bool is_idle = drawn == OperationKind::kCursor ||
                       (drawn >= OperationKind::kBegin && drawn <= OperationKind::kSleep);
  const OperationKind kind =
      DrawFrom({OperationKind::kCheckpoint, OperationKind::kCheckpoint, OperationKind::kVacuum});
  if ((is_idle || DrawOneIn(4)) && allowed.contains(kind)) operation.kind = format::Raw(kind);
  clients.insert(clients.begin(),
                 {{format::Raw(OperationKind::kLurk), {0, kMaxLurkedStalls}}, operation});
}

// Makes neighbouring clients want the same rows, pages and names at the same time. An operation
// takes over its neighbour's table and seed, and half of the time all else too. Equal seeds make
// equal choices, and begin together.
void AddContention(Clients& clients) {
  const uint32_t odds = DrawFrom<uint32_t>({1, 2, 4});
  for (size_t client = 1; client < clients.size(); ++client) {
    for (size_t at = 0; at < clients[client].size(); ++at) {
      if (!DrawOneIn(odds)) continue;
      const Operation& neighbour = clients[client - 1][at];
      Operation& operation = clients[client][at];
      if (DrawOneIn(2)) operation = neighbour;
      for (const Argument argument : {kTableArgument, kVariantArgument})
        operation.arguments.at(argument) = neighbour.arguments.at(argument);
    }
  }
}

}  // namespace

std::vector<Clients> DrawLives(const std::set<OperationKind>& allowed, bool large,
                               const std::set<OperationKind>& favoured) {
  const Mix mix = DrawMix(allowed, large, favoured);
  std::vector<Clients> lives(DrawFrom<uint32_t>({1, 2, 2, 3, 4}));
  for (Clients& clients : lives) {
    clients.resize(DrawScaled(2, 16));
    const uint32_t operations = DrawBetween(8, large ? 30 : 90);
    for (uint32_t i = 0; i < std::max<size_t>(operations, clients.size()); ++i) {
      clients[i % clients.size()].push_back(DrawOperation(mix));
    }
  }
  return lives;
}

Workload GenerateWorkload(uint64_t seed, faults::FaultSet faults,
                          const std::set<OperationKind>& allowed) {
  return DrawWithSeed(seed, [&] {
    const bool large = DrawOneIn(12);
    Knobs knobs = DrawKnobs(faults, large);
    std::set<OperationKind> kinds = allowed;
    // It is of use only to a client of its own.
    const bool may_lurk = kinds.size() > 1 && kinds.erase(OperationKind::kLurk) > 0;
    DrawParts(knobs, kinds);
    // A race needs two operations within a few steps, so some runs do little but one or two kinds.
    std::set<OperationKind> favoured;
    while (DrawOneIn(3))
      favoured.insert(
          *std::next(kinds.begin(), DrawBetween(0, static_cast<uint32_t>(kinds.size()) - 1)));
    if (kinds.contains(OperationKind::kDuplicate) && DrawOneIn(3))
      favoured.insert(OperationKind::kDuplicate);
    if ((knobs[kTableKindsKnob] & kPartitionedTables) != 0 && DrawOneIn(2))
      favoured.insert(OperationKind::kCopy);
    std::vector<Clients> lives = DrawLives(kinds, large, favoured);
    if (DrawOneIn(3)) {
      knobs[kMeetingKnob] = DrawFrom<uint32_t>({300, 3000, 30'000});
      std::ranges::for_each(lives, AddContention);
    }
    for (Clients& clients : lives) {
      if (may_lurk && !large && DrawOneIn(3)) AddLurker(clients, allowed);
    }
    return Workload{knobs, lives};
  });
}

uint64_t InsertedBytes(const Operation& operation) {
  const auto kind = static_cast<OperationKind>(operation.kind);
  const uint64_t width =
      kind == OperationKind::kExtend ? kMaxTextBytes : operation.arguments[kWidthArgument];
  return kind <= OperationKind::kCopy ? operation.arguments[kAmountArgument] * (width + 64) : 0;
}

Knobs DefaultKnobs() {
  return {{kTableKindsKnob, 0},  {kFirstTablesKnob, 0},
          {kIndexOddsKnob, 0},   {"index-fanout", UINT16_MAX},
          {"local-buffers", 16}, {"physical-log", 0},
          {kStandbyKnob, 0},     {"wal-keep-bytes", 0},
          {"visibility-gap", 0}, {kMeetingKnob, 0},
          {kEdgeOddsKnob, 0}};
}

uint64_t KnobOf(const Knobs& knobs, const std::string& name) {
  return knobs.contains(name) ? knobs.at(name) : DefaultKnobs().at(name);
}

void ValidateWorkload(const Run& run) {
  Knobs knobs = run.knobs;
  knobs.merge(DefaultKnobs());
  constexpr uint64_t kMost = uint64_t{1} << 24;
  const std::map<std::string, std::pair<uint64_t, uint64_t>> ranges = {
      {"buffers", {4, 16384}},
      {"segment-blocks", {1, kMost}},
      {"wal-segment-bytes", {1, kMost}},
      {"free-space-leaves", {1, kMost}},
      {"visibility-bits", {1, UINT16_MAX}},
      {"visibility-gap", {0, UINT16_MAX}},
      {"commit-log-bits", {1, kMost}},
      {"wal-buffer-bytes", {1, kMost}},
      {"checkpoint-bytes", {1, UINT32_MAX}},
      {"page-images", {KeepPagesWhole(run.faults) ? 0 : 1, 1}},
      {"copy-batch-rows", {1, 1000}},
      {"flush-delay-us", {1, kMost}},
      {kTablesKnob, {1, 64}},
      {kAsyncCommitOddsKnob, {0, kMost}},
      {kTableKindsKnob, {0, kUnloggedTables | kPartitionedTables | kTemporaryTables}},
      {kFirstTablesKnob, {0, kMost}},
      {kIndexOddsKnob, {0, kMost}},
      {"index-fanout", {3, UINT16_MAX}},
      {"local-buffers", {4, 1024}},
      {"physical-log", {0, 1}},
      {kStandbyKnob, {0, 1}},
      {kMeetingKnob, {0, kMost}},
      {kEdgeOddsKnob, {0, kMost}},
      {"wal-keep-bytes", {0, UINT32_MAX}}};
  for (const auto& [name, range] : ranges) {
    const auto knob = knobs.find(name);
    if (knob == knobs.end() || knob->second < range.first || knob->second > range.second) {
      throw BadCase(
          fmt::format("the knob {} must be there, from {} to {}", name, range.first, range.second));
    }
  }
  for (const Life& life : run.lives) {
    if (run.knobs.at("page-images") == 0 && !KeepPagesWhole(life.planned_faults()))
      throw BadCase("it has page images off, and a fault that can tear a page");
  }
  if (knobs.size() != ranges.size()) throw BadCase("it has a knob that this unplug does not know");
  if (!IsValid(DatabaseOptionsFor(run.knobs).geometry))
    throw BadCase("its knobs give sizes that the engine cannot have");
  ValidateOperations(run);
}

void ValidateOperations(const Run& run) {
  constexpr uint64_t kMaxBytes = uint64_t{64} << 20;
  uint64_t bytes = 0;
  for (const Life& life : run.lives) {
    for (const std::vector<Operation>& client : life.clients) {
      for (const Operation& operation : client) {
        if (operation.arguments[kWidthArgument] > kMaxTextBytes)
          throw BadCase(fmt::format("an operation's rows are wider than {} bytes", kMaxTextBytes));

        if (operation.kind == format::Raw(OperationKind::kLurk) &&
            operation.arguments[kAmountArgument] > kMaxLurkedStalls)
          throw BadCase(fmt::format("a client lurks for more than {} stalls", kMaxLurkedStalls));
        bytes += InsertedBytes(operation);
      }
    }
  }
  if (bytes > kMaxBytes) throw BadCase("it inserts more than 64 MiB");
}

engine::DatabaseOptions DatabaseOptionsFor(const Knobs& knobs) {
  const auto knob = [&](const char* name) { return static_cast<uint32_t>(KnobOf(knobs, name)); };
  return {.geometry = {knob("segment-blocks"), knob("wal-segment-bytes"), knob("free-space-leaves"),
                       static_cast<uint16_t>(knob("visibility-bits")),
                       static_cast<uint16_t>(knob("visibility-gap")), knob("commit-log-bits")},
          .wal = {knob("wal-buffer-bytes"), knob("checkpoint-bytes"), knob("page-images") != 0,
                  knob("physical-log") != 0},
          .buffers = knob("buffers"),
          .copy_batch_rows = knob("copy-batch-rows"),
          .flush_delay_us = knob("flush-delay-us"),
          .local_buffers = knob("local-buffers"),
          .index_fanout = knob("index-fanout"),
          .wal_keep_bytes = knob("wal-keep-bytes")};
}

}  // namespace unplug::fuzz
