// The client's operations on the WAL and the standby.
#include <fmt/format.h>

#include "fuzz/targets/postgres/checks.h"
#include "fuzz/targets/postgres/client.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/postgres/probes.h"

namespace unplug::fuzz::postgres {
namespace {

// A standby that replays nothing for this long is stuck.
constexpr Seconds kLongestStandstill{10};
constexpr Seconds kTimeBetweenLooks{0.002};

// Its bytes are of several kinds, for whoever reads an old segment by mistake.
std::string FillerStatement(const std::string& bytes) {
  return fmt::format(
      "SELECT pg_logical_emit_message(true, '', substr(convert_to(repeat('z.é0', ({0})::int / 5 + "
      "1), "
      "'UTF8'), 1, ({0})::int))",
      bytes);
}

// Whether a reader of a standby must expect it: a conflict with recovery, a table that has not
// arrived or is unlogged, or a standby that takes no connections yet.
bool IsRoutineOnStandby(const Message& message) {
  return message.is_contention() || message.code == "42P01" || message.code == "0A000" ||
         message.code == "57P03" || message.code == "08006";
}

}  // namespace

void Client::FillWal(uint64_t kib) {
  session_.ExecuteAside(FillerStatement(std::to_string(kib * 1024)));
}

void Client::PadWal() {
  constexpr int64_t kPageBytes = 8192;
  constexpr int64_t kPageHeaderBytes = 24;
  constexpr int64_t kRecordHeaderBytes = 54;
  const uint64_t choice = random_.Below(8);
  if (choice == 0) {
    session_.Execute("SELECT pg_switch_wal()");
    return;
  }
  // It ends a few bytes short of the edge, or runs over it.
  const int64_t edge = choice <= 2 ? kSegmentKib * 1024 : kPageBytes;
  const int64_t short_by = random_.OneIn(4) ? -static_cast<int64_t>(random_.Below(3 * kPageBytes))
                                            : 8 * static_cast<int64_t>(random_.Below(10));
  session_.Execute(fmt::format(
      "{} FROM (SELECT {} - (pg_current_wal_insert_lsn() - '0/0')::bigint % {} AS room) r",
      FillerStatement(fmt::format("greatest(room - room / {} * {} - {}, 0)", kPageBytes,
                                  kPageHeaderBytes, kRecordHeaderBytes + short_by)),
      edge, edge));
}

void Client::Flush() {
  ClientLog& log = context_.log;
  const faults::Sequence before = context_.now();
  const std::string end = session_.Ask(kFlushWal).Column(0).at(0);
  faults::Recorder& recorder = context_.server.recorder();
  if (log.commits_are_asynchronous)
    log.ledger.Flush(before, recorder.Promise("the WAL is flushed"));
  if (!context_.server.has_standby()) return;

  const std::string query = fmt::format(
      "SELECT bool_or(least(flush_lsn, replay_lsn) >= '{}' AND replay_lsn IS NOT NULL), "
      "max(replay_lsn) FROM pg_stat_replication",
      end);
  std::set<std::string> seen;
  for (Stopwatch standstill;; sleep_(kTimeBetweenLooks)) {
    const Answer answer = session_.Ask(query);
    if (answer.Column(0).at(0) == "t") break;
    if (seen.insert(answer.Column(1).at(0)).second) standstill = {};
    if (standstill.elapsed() > kLongestStandstill)
      throw oracle::Violation(kStandbyStuck,
                              "the standby does not catch up: it has replayed nothing for {:g} s",
                              kLongestStandstill.count());
  }
  log.replicated.emplace_back(before, recorder.Promise("the standby has caught up"));
}

void Client::ReadStandby(const Table& table) {
  if (!context_.server.has_standby()) return;
  const faults::Sequence began_at = context_.now();
  oracle::Rows rows;
  try {
    Session reader(context_, name_, wait_, {Node::kStandby});
    // Or a TRUNCATE could come between the snapshot and the scan.
    reader.Begin();
    reader.ExecuteAside(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", table.name()));
    if (random_.OneIn(2)) reader.ExecuteAside("SET enable_seqscan = off");
    rows = reader.Execute("SELECT id, n, body FROM " + table.name() + " WHERE id > 0").Hashes();
    reader.Commit();
  } catch (const SqlError& error) {
    if (!IsRoutineOnStandby(error.message())) throw;
    return;
  }
  Count(kStandbyScanned);
  try {
    context_.log.OfStandby(context_.now(), began_at)
        .WithoutTables([&](const std::string& name) { return name != table.name(); })
        .Check({{table.name(), rows}}, context_.memory.rows.sent());
  } catch (const oracle::Violation& violation) {
    const faults::Failure& failure = violation.failure();
    throw oracle::Violation("snapshot", "a scan of {} on the standby fits no prefix of the commits",
                            table.name())
        .Comparing(failure.expected, failure.seen);
  }
}

void Client::MakeRestartPoint() {
  if (!context_.server.has_standby()) return;
  Commit();
  if (!random_.OneIn(3)) Checkpoint();
  Flush();
  try {
    Session(context_, name_, wait_, {Node::kStandby}).ExecuteAside("CHECKPOINT");
    Count(kRestartPointMade);
  } catch (const SqlError& error) {
    if (!IsRoutineOnStandby(error.message())) throw;
  }
}

}  // namespace unplug::fuzz::postgres
