#include "fuzz/targets/postgres/postgres_trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/case/text.h"
#include "fuzz/targets/postgres/life_recorder.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/postgres/table.h"
#include "fuzz/targets/process/process_target.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Entry;
using faults::Sequence;

constexpr Seconds kTimeToShrink{2};

// Of a table or an index, in any of its forks.
bool IsRelation(const std::string& path) { return path.starts_with("base/"); }

// Returns the start of a statement, for a story.
std::string Opening(const Statement& statement) {
  constexpr size_t kBytesOfStatement = 120;
  std::string_view sql = statement.sql;
  if (sql.starts_with("--")) sql.remove_prefix(sql.find('\n') + 1);
  return OneLine(sql.substr(0, sql.find('\n')), kBytesOfStatement);
}

// What a life inherits from the crash state that it starts from.
struct Inheritance {
  oracle::Contents contents;
  oracle::Ledger ledger;  // which holds until that life has recovered
  std::function<std::string()> script = [] { return std::string(); };  // of the lives before
};

// Has PostgreSQL recover each state, and holds what it then has to an Expectation.
class ClusterJudge : public Judge {
 public:
  ClusterJudge(std::shared_ptr<ClusterChecker> checker, uint64_t tables)
      : checker_(std::move(checker)), tables_(tables) {}

  CheckResult Check(const CheckedState& state) final {
    Expectation expectation = ExpectationOf(state);
    ClusterResult found = checker_->Check(state.disk.Cached(), tables_, expectation, sent());
    CheckResult result{found.failure, found.verdict, found.failure.has_value()};
    result.memory =
        Inheritance{std::move(found.contents), std::move(expectation.ledger), ScriptUpTo(state)};
    return result;
  }
  Traits traits() const final { return {.time_to_shrink = kTimeToShrink}; }
  std::string Recheck(const CheckedState& state) final {
    if (!checker_
             ->Check(state.disk.Cached(), tables_, ExpectationOf(state), sent(),
                     /*on_plain_copy=*/true)
             .failure)
      throw UnreliableJudge("one crash state has failed once, and passed on a plain copy", false);
    return "";
  }

 protected:
  virtual Expectation ExpectationOf(const CheckedState& state) const = 0;
  virtual const oracle::SentRows& sent() const = 0;
  // Few states need their script, so this returns a function that makes it.
  virtual std::function<std::string()> ScriptUpTo(const CheckedState& /*state*/) const {
    return {};
  }

 private:
  const std::shared_ptr<ClusterChecker> checker_;
  const uint64_t tables_;
};

class SavedClusterJudge final : public ClusterJudge {
 public:
  SavedClusterJudge(std::shared_ptr<ClusterChecker> checker, uint64_t tables, SavedCluster cluster)
      : ClusterJudge(std::move(checker), tables), cluster_(std::move(cluster)) {}

 private:
  Expectation ExpectationOf(const CheckedState& /*state*/) const override {
    return cluster_.expectation.value();
  }
  const oracle::SentRows& sent() const override { return cluster_.sent; }

  const SavedCluster cluster_;
};

class LifeJudge final : public ClusterJudge {
 public:
  LifeJudge(std::shared_ptr<ClusterChecker> checker, const LifeRecorder::Context& context,
            std::shared_ptr<const RecordedLife> life, Inheritance inherited)
      : ClusterJudge(std::move(checker), context.knobs.at(kTablesKnob)),
        context_(context),
        life_(std::move(life)),
        inherited_(std::move(inherited)) {}

  void Submit(const CheckedState& state, const faults::DiskState& before,
              const faults::CrashPlan& plan) override {
    const auto tears_table = [&](const faults::Harm& harm) {
      return harm.is_torn() &&
             IsRelation(
                 before.durable().Get(FindPending(before, harm.operation)->entry->inode).label);
    };
    const oracle::Ledger ledger = ExpectationOf(state).ledger;
    Counts& probes = context_.tally.probes;
    probes[kCatalogsChecked] += state.thorough ? 1 : 0;
    probes[kWalConsistencyChecked] += context_.knobs.at("wal_consistency_checking") != 0 ? 1 : 0;
    probes[kCrashWithCommitInFlight] +=
        std::ranges::count(ledger.commits(), faults::kNever, &oracle::Commit::promised_at) > 0 ? 1
                                                                                               : 0;
    probes[kTornTablePage] += std::ranges::any_of(plan.harms, tears_table) ? 1 : 0;
  }

  void Save(const CheckedState* state, Case& saved) override {
    const CampaignContext& campaign = context_.campaign;
    const Sequence point =
        state == nullptr ? life_->recording.journal.next_sequence() : state->point;
    // After an injected error, the operations decide where the warm-up ends.
    const auto& begun = life_->log.operations_begun;
    for (size_t client = 0;
         client < begun.size() && point > life_->ready_at && !life_->recording.hit; ++client) {
      // The set-up depends on them all, so each client keeps at least its first.
      std::vector<Operation>& operations = saved.run.lives.back().clients[client];
      const size_t kept = std::ranges::upper_bound(begun[client], point) - begun[client].begin();
      operations.resize(std::min(operations.size(), std::max<size_t>(kept, 1)));
    }
    const ServerSettings settings =
        SettingsFor(context_.knobs, campaign.installation, campaign.of_user);
    saved.settings[kScriptSetting] = fmt::format(
        "-- For PostgreSQL {}, {}{}.\n{}", campaign.installation.version,
        settings.empty() ? "with its default settings"
                         : OneLine(fmt::format("with {}", fmt::join(settings, ", "))),
        campaign.has_init_script ? ", after the script of --pg-init" : "",
        state == nullptr ? inherited_.script() + life_->log.Script(point) : ScriptUpTo(*state)());
    const SavedCluster cluster =
        state == nullptr
            ? SavedCluster{campaign.fresh, life_->recording.end}
            : SavedCluster{campaign.fresh, state->disk.Cached(), ExpectationOf(*state), sent()};
    cluster.Save(campaign.scratch.path(), saved);
  }

 private:
  Expectation ExpectationOf(const CheckedState& state) const override {
    return {state.point > life_->ready_at
                ? life_->log.ledger.Before(state.point, Table::UnloggedNames(context_.knobs))
                : inherited_.ledger,
            state.lied, state.thorough};
  }
  const oracle::SentRows& sent() const override { return context_.rows.sent(); }
  std::function<std::string()> ScriptUpTo(const CheckedState& state) const override {
    return [before = inherited_.script, life = life_, point = state.point, killed = state.killed] {
      return before() + life->log.Script(point) +
             (killed ? "-- Here the server is killed.\n" : "-- Here the power fails.\n");
    };
  }

  const LifeRecorder::Context& context_;
  const std::shared_ptr<const RecordedLife> life_;
  const Inheritance inherited_;
};

class PostgresTrial final : public ProcessTrial {
 public:
  PostgresTrial(const CampaignContext& campaign, const Run& run, const TrialContext& context)
      : run_(run),
        monitor_{context.monitor.interrupted, context.monitor.warn, context.monitor.warn},
        dirs_(campaign.installation, campaign.scratch.path(), monitor_),
        context_{campaign, run.knobs, dirs_, rows_, context.fibers, tally()},
        checker_(std::make_shared<ClusterChecker>(campaign.installation, campaign.of_user,
                                                  campaign.scratch.path(), monitor_)) {}

 private:
  std::shared_ptr<Recording> RecordPlain(const LifeStart& start, const Life& /*life*/) override {
    if (start.life > 0) inherited_ = std::any_cast<Inheritance>(start.memory);
    recorder_.emplace(
        context_, run_.lives.at(start.life),
        start.life > 0 ? start.disk : faults::DiskState(*run_.profile, context_.campaign.fresh),
        inherited_.contents);
    RecordedLife life = recorder_->RecordTrunk();
    if (life.ready_at == faults::kNever && start.life == 0)
      throw std::runtime_error("PostgreSQL does not start with a run's settings: " +
                               life.failure.value().seen);
    CountRareCalls(life.recording);
    return RecordingOfLife(std::move(life));
  }

  SnapshotCache* PrepareFor(faults::Injection& injection) override {
    const std::optional<uint32_t> number = recorder_->NumberOf(injection);
    injection.first = number.value_or(0);
    return number ? &recorder_->snapshots() : nullptr;
  }

  std::shared_ptr<Recording> RecordWithError(const faults::Injection& injection,
                                             const faults::Snapshot* from) override {
    std::shared_ptr<Recording> recording =
        RecordingOfLife(recorder_->RecordBranch(injection, from));
    // The cache may hold data whose sync has failed, and PostgreSQL relies on a restart to lose
    // that.
    recording->ruled_out = {faults::Fault::kKill};
    return recording;
  }

  std::shared_ptr<Recording> RecordingOfLife(RecordedLife recorded) {
    // The search gives each site an equal share, so a sync's site names its kind of file.
    const faults::Image& end = recorded.recording.end;
    recorded.recording.journal = recorded.recording.journal.Edited(
        [](const Entry& entry) { return entry.kind == Entry::Kind::kSync; },
        [&](Entry& sync) {
          const std::string& file = end.Get(sync.inode).label;
          sync.text += " in " + file.substr(0, file.find('/'));
        });
    const auto life = std::make_shared<const RecordedLife>(std::move(recorded));
    auto recording =
        std::make_shared<Recording>(RecordingOf({life, &life->recording}, dirs_.store));
    recording->judge = std::make_shared<LifeJudge>(checker_, context_, life, inherited_);
    recording->failure = life->failure;
    const std::vector<Statement>& statements = life->log.statements;
    for (const Statement& statement : statements)
      recording->events.push_back(
          {TraceEvent::Kind::kAction,
           Opening(statement) + (statement.error.empty() ? "" : "  -- got " + statement.error),
           statement.sent_at, statement.client});
    if (const std::optional<size_t> failed = life->log.failed_statement)
      recording->remarks = {
          fmt::format("{} sends {}", statements[*failed].client, Opening(statements[*failed]))};
    return recording;
  }

  void CountRareCalls(const faults::ProcessRecording& recording) {
    for (const faults::EntryPtr& entry : recording.journal.entries()) {
      const std::string& file = recording.end.Get(entry->inode).label;
      if (entry->kind == Entry::Kind::kResize && IsRelation(file) && entry->file_length_after > 0 &&
          entry->file_length_after < entry->file_length_before)
        ++tally().probes[kTableTruncatedByVacuum];
      if (entry->kind == Entry::Kind::kRename && file.starts_with("pg_wal/") &&
          entry->removed.name.starts_with('0'))
        ++tally().probes[kWalSegmentRecycled];
    }
  }

  const Run& run_;
  const Monitor monitor_;  // nobody hears what a worker tells, so that becomes a warning
  ServerDirectories dirs_;
  RowMaker rows_;
  const LifeRecorder::Context context_;
  const std::shared_ptr<ClusterChecker> checker_;
  Inheritance inherited_;
  std::optional<LifeRecorder> recorder_;  // of the latest life
};

}  // namespace

std::unique_ptr<Trial> StartTrial(const CampaignContext& campaign, const Run& run,
                                  const TrialContext& context) {
  return std::make_unique<PostgresTrial>(campaign, run, context);
}

SavedState RestoreState(const CampaignContext& campaign, SavedCluster cluster, const Knobs& knobs,
                        const Monitor& monitor) {
  const auto checker = std::make_shared<ClusterChecker>(campaign.installation, campaign.of_user,
                                                        campaign.scratch.path(), monitor);
  checker->SelfTest(cluster.fresh);
  CheckedState state{faults::DiskState(faults::kPosix, cluster.state)};
  return {std::make_shared<SavedClusterJudge>(checker, knobs.at(kTablesKnob), std::move(cluster)),
          std::move(state)};
}

}  // namespace unplug::fuzz::postgres
