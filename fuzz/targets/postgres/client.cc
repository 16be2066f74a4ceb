#include "fuzz/targets/postgres/client.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/targets/postgres/checks.h"
#include "fuzz/targets/postgres/generator.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/postgres/names.h"
#include "fuzz/targets/postgres/probes.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr std::string_view kRelationHasGone = "could not open relation with OID";

bool UsesTable(const Operation& operation) {
  const auto kind = static_cast<OperationKind>(operation.kind);
  return kind <= OperationKind::kVacuum ||
         (kind >= OperationKind::kDrop && kind <= OperationKind::kTruncate) ||
         kind == OperationKind::kIndex || kind == OperationKind::kRewrite ||
         kind == OperationKind::kStandbyRead;
}

// What a client gets when another has just made or dropped the table, or one of its indexes.
bool IsLostRace(const Message& message) {
  return message.code == "42P01" || message.code == "42P07" || message.code == "42710" ||
         message.text.starts_with(kRelationHasGone) ||
         message.text.starts_with("tuple concurrently") ||
         (message.code == "23505" && message.text.find("\"pg_") != std::string::npos);
}

}  // namespace

Client::Client(ClientContext& context, std::string name, Connection::Wait wait,
               std::function<void(Seconds)> sleep)
    : context_(context),
      name_(std::move(name)),
      wait_(std::move(wait)),
      session_(context, name_, wait_, {context.server.writer()}),
      sleep_(std::move(sleep)) {}

void Client::LookAround() {
  ClientLog& log = context_.log;
  const Answer answer = session_.Ask(
      "SELECT current_setting('synchronous_commit'), current_setting('max_prepared_transactions')");
  log.commits_are_asynchronous = answer.Column(0).at(0) == "off";
  log.most_prepared = std::stoul(answer.Column(1).at(0));
  const std::vector<std::string> unlogged =
      session_
          .Ask(
              "SELECT split_part(relname, '_', 1) FROM pg_class WHERE relkind = 'r' AND "
              "relpersistence = 'u' AND relname ~ '^t[0-9](_[0-9])?$'")
          .Column(0);
  log.ledger.SetUnloggedAtStart({unlogged.begin(), unlogged.end()});
}

void Client::Prepare(const Clients& clients, bool is_first_life, uint64_t seed) {
  const Knobs& knobs = context_.knobs;
  std::map<std::string, Table> used;
  bool triggers = false;
  bool tablespaces = false;
  for (const std::vector<Operation>& operations : clients) {
    for (const Operation& operation : operations) {
      const Table table(knobs, operation.arguments[kTableArgument]);
      if (UsesTable(operation)) used.emplace(table.name(), table);
      tablespaces = tablespaces || operation.kind == format::Raw(OperationKind::kTablespace);
      triggers = triggers || table.has_triggers();
    }
  }
  if (knobs.at(kRecycledWal) != 0 && is_first_life) {
    FillWal(uint64_t{2} * kSegmentKib);
    Checkpoint();
    MakeRestartPoint();
    session_.ExecuteAside("SELECT pg_switch_wal()");
  }
  if (knobs.at(kWalFiller) > 0) FillWal(knobs.at(kWalFiller));
  if (triggers) session_.ExecuteAside(kTriggerFunction);
  random_ = faults::Random(seed);
  for (const auto& [name, table] : used) {
    Attempt(table, [&, &wanted = table] {
      Open(wanted);
      Commit();
    });
  }
  if (is_first_life && knobs.at(kFirstRows) > 0 && !used.empty()) {
    const Table& first = used.begin()->second;
    Attempt(first, [&] {
      InsertSeries(first, static_cast<uint32_t>(knobs.at(kFirstRows)));
      Commit();
      session_.ExecuteAside("VACUUM " + first.name());
    });
  }
  if (is_first_life && (knobs.at(kSettledStart) != 0 || knobs.at(kFirstRows) > 0)) {
    if (tablespaces) UseTablespace(Table(knobs, 0), 0);
    Checkpoint();
    MakeRestartPoint();
  }
}

void Client::Review() {
  for (const Table& table : Table::All(context_.knobs)) {
    Attempt(table, [&] {
      if (session_.Has(table.name())) Scan(table);
      Commit();
    });
  }
}

std::optional<std::string> Client::FirstFailingCheck(const std::vector<ScriptPart>& checks) try {
  for (const ScriptPart& check : checks) session_.Ask(UserCheck(check));
  return std::nullopt;
} catch (const SqlError& error) {
  if (error.message().code != kCodeOfUserCheck) throw;
  return error.what();
}

void Client::RaceCheckpoints(const std::function<bool()>& goes_on) {
  const faults::Recorder& recorder = context_.server.recorder();
  constexpr uint64_t kLongestPauseMs = 40;
  const bool is_across =
      static_cast<CheckpointRace>(context_.knobs.at(kCheckpointRace)) == CheckpointRace::kAcross;
  for (uint64_t served = 0; goes_on(); sleep_({})) {
    if (is_across && recorder.chooses_stalls()) {
      sleep_(std::chrono::milliseconds(random_.Below(kLongestPauseMs)));
    } else if (recorder.latest_stall() <= served) {
      continue;
    }
    served = recorder.latest_stall();
    Attempt(Table(context_.knobs, 0), [&] { Checkpoint(); });
    Count(kCheckpointInStall);
  }
}

void Client::Perform(const std::vector<Operation>& operations,
                     std::vector<faults::Sequence>& begun) {
  for (const Operation& operation : operations) {
    begun.push_back(context_.now());
    ++context_.tally.operations[std::string(OperationNames().at(operation.kind))];
    const Table table(context_.knobs, operation.arguments[kTableArgument]);
    Attempt(table, [&] {
      Dispatch(operation, table);
      if (!in_block_ || &operation == &operations.back()) Commit();
    });
  }
}

void Client::Attempt(const Table& table, const std::function<void()>& work) {
  try {
    return work();
  } catch (const SqlError& error) {
    const Message& message = error.message();
    // A partition's own index has become a part of its table's, and cannot be dropped alone.
    if (message.code == "2BP01" && message.text.starts_with("cannot drop index")) return Rollback();
    const bool after_fault = context_.server.FaultExplains(message);
    // A statement about a whole tablespace or database comes across the other tables by their OIDs.
    const auto is_raced = [&](const Table& other) {
      return (other.name() == table.name() || message.text.starts_with(kRelationHasGone)) &&
             session_.IsContested(other.name());
    };
    const bool has_lost_race =
        IsLostRace(message) && std::ranges::any_of(Table::All(context_.knobs), is_raced);
    if (error.ends_connection() || !(message.is_contention() || after_fault || has_lost_race))
      throw;
    if (after_fault) Count(kWorkAfterIoError);
    if (message.is_contention() && message.code != "55P03")
      Count(message.code == "40001"   ? kSerializationFailure
            : message.code == "40P01" ? kDeadlock
                                      : kNoUnpinnedBuffer);
  }
  Rollback();
}

std::vector<std::string> Client::Existing(
    const std::function<bool(const std::string&)>& picks) const {
  const ClientLog& log = context_.log;
  std::vector<std::string> names;
  for (const std::string& name : log.ledger.Names()) {
    if (picks(name) && log.ledger.Has(name, {}) && !log.ledger.IsInDoubt(name) &&
        !log.retired.contains(name))
      names.push_back(name);
  }
  return names;
}

void Client::Dispatch(const Operation& operation, const Table& table) {
  const uint32_t amount = operation.arguments[kAmountArgument];
  const uint32_t width = operation.arguments[kWidthArgument];
  random_ = faults::Random(operation.arguments[kVariantArgument]);
  switch (const auto kind = static_cast<OperationKind>(operation.kind)) {
    case OperationKind::kInsert:
      return Insert(table, amount, 0, width);
    case OperationKind::kExtend:
      return Insert(table, amount, kPageFillingTextBytes, kPageFillingTextBytes);
    case OperationKind::kCopy:
    case OperationKind::kCopyFile:
      return Copy(table, amount, width);
    case OperationKind::kUpdate:
    case OperationKind::kDelete:
      return ChangeRows(table, operation, kind == OperationKind::kUpdate);
    case OperationKind::kScan:
      Scan(table);
      return;
    case OperationKind::kCursor:
      return Hold(table, amount);
    case OperationKind::kVacuum:
      return Vacuum(table);
    case OperationKind::kCheckpoint:
      return Checkpoint();
    case OperationKind::kCreate:
      return Open(table);
    case OperationKind::kDrop:
    case OperationKind::kTruncate:
      return Remove(table, kind == OperationKind::kTruncate);
    case OperationKind::kBegin:
    case OperationKind::kCommit:
      in_block_ = kind == OperationKind::kBegin;
      return;
    case OperationKind::kRollback:
      return Rollback();
    case OperationKind::kSleep:
      return sleep_(std::chrono::microseconds(std::min<uint32_t>(amount, 1'000'000)));
    case OperationKind::kIndex:
      return Index(table);
    case OperationKind::kSavepoint:
      return UseSavepoint(table, amount);
    case OperationKind::kLock:
      return LockRows(table);
    case OperationKind::kPrepare:
      return PrepareTransaction(table, width);
    case OperationKind::kResolve:
      return ResolveTransaction();
    case OperationKind::kSequence:
      return UseSequence(table);
    case OperationKind::kRewrite:
      return Rewrite(table);
    case OperationKind::kTablespace:
      return UseTablespace(table, width);
    case OperationKind::kDatabase:
      return UseDatabase(amount, width);
    case OperationKind::kPadWal:
      return PadWal();
    case OperationKind::kStandbyRead:
      return ReadStandby(table);
    case OperationKind::kRestartPoint:
      return MakeRestartPoint();
    default:
      throw std::logic_error("an operation that only the engine has");
  }
}

void Client::Commit() {
  cursor_.reset();
  in_block_ = false;
  session_.Commit();
}

void Client::Rollback() {
  cursor_.reset();
  in_block_ = false;
  session_.Rollback();
}

void Client::UseSavepoint(const Table& table, uint32_t amount) {
  // Past 64 subtransactions, PostgreSQL keeps track of them in another way.
  constexpr uint32_t kSavepointsToOverflow = 70;
  in_block_ = true;
  CloseCursor();
  if (session_.has_savepoint() && !random_.OneIn(3)) return session_.EndSavepoint(random_.OneIn(2));
  for (uint32_t left = amount > 1 && random_.OneIn(6) ? kSavepointsToOverflow : 1; left > 0; --left)
    session_.SetSavepoint();
  Insert(table, 1, 0, 0);
}

void Client::PrepareTransaction(const Table& table, uint32_t max_bytes) {
  if (session_.changes().empty()) {
    Insert(table, 1, 0, max_bytes);
    // It then does more work, until the next such operation.
    in_block_ = random_.OneIn(2);
    if (in_block_) return;
  }
  CloseCursor();
  in_block_ = false;
  const oracle::Ledger& ledger = context_.log.ledger;
  // A crash would take a part of its changes.
  std::set<std::string> unlogged = ledger.UnloggedTables({});
  unlogged.merge(ledger.UnloggedTables(session_.changes()));
  const size_t slots_taken = std::ranges::count_if(ledger.Names(), [&](const std::string& name) {
    return IsPrepared(name) && (ledger.Has(name, {}) || ledger.IsInDoubt(name));
  });
  if (std::ranges::any_of(
          session_.changes(),
          [&](const oracle::Change& change) { return unlogged.contains(change.table); }) ||
      slots_taken >= context_.log.most_prepared)
    return;
  session_.Prepare(fmt::format("{}{}", kPreparedPrefix, context_.memory.prepared.size()));
}

void Client::ResolveTransaction() {
  Commit();
  const std::vector<std::string> names = Existing(IsPrepared);
  if (names.empty()) return;
  const std::string& name = random_.Pick(names);
  if (context_.log.ledger.start().contains(name)) Count(kPreparedAcrossCrash);
  const bool commits = !random_.OneIn(4);
  std::vector<oracle::Change> changes;
  if (commits) changes = context_.memory.prepared.at(name);
  changes.push_back({oracle::Change::Kind::kDrop, name});
  for (const Table& table : Table::All(context_.knobs)) session_.Define(table.name());
  session_.ExecuteAsCommit(fmt::format("{} PREPARED '{}'", commits ? "COMMIT" : "ROLLBACK", name),
                           std::move(changes));
}

void Client::Checkpoint() {
  const faults::Sequence before = context_.now();
  session_.ExecuteAside("CHECKPOINT");
  context_.log.ledger.Flush(before, context_.server.recorder().Promise("a checkpoint is complete"));
}

}  // namespace unplug::fuzz::postgres
