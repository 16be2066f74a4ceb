#include "fuzz/targets/postgres/postgres_trial.h"

#include <fmt/format.h>

#include <regex>

#include "fuzz/case/text.h"
#include "fuzz/targets/postgres/cluster_image.h"
#include "fuzz/targets/postgres/cluster_judge.h"
#include "fuzz/targets/postgres/crash_places.h"
#include "fuzz/targets/postgres/names.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/process/process_target.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Entry;

// Returns the start of a statement, for a story.
std::string Opening(const Statement& statement) {
  constexpr size_t kBytesOfStatement = 120;
  std::string_view sql = statement.sql;
  if (sql.starts_with("--")) sql.remove_prefix(sql.find('\n') + 1);
  return OneLine(sql.substr(0, sql.find('\n')), kBytesOfStatement);
}

// Returns the text with the name of each relation after its file.
std::string WithRelationNames(const std::string& text, const RelationNames& names) {
  static const std::regex kFile(R"re(\b((?:\d+|global)/\d+)(?:_[a-z]+)?(?:\.\d+)?(?![\d/])"?)re");
  std::string named;
  size_t done = 0;
  for (std::sregex_iterator match(text.begin(), text.end(), kFile); match != std::sregex_iterator();
       ++match) {
    const auto name = names.find(match->str(1));
    if (name == names.end()) continue;
    const size_t end = match->position() + match->length();
    named += fmt::format("{} ({})", text.substr(done, end - done), OneLine(name->second));
    done = end;
  }
  return named + text.substr(done);
}

// What a worker keeps from one run to the next.
struct Kept {
  std::shared_ptr<ClusterChecker> checker;
  std::shared_ptr<faults::Stacks> stacks = std::make_shared<faults::Stacks>();
  Visits visits;
};

Run WithAllKnobs(Run run) {
  run.knobs = postgres::WithAllKnobs(std::move(run.knobs));
  return run;
}

class PostgresTrial final : public ProcessTrial {
 public:
  PostgresTrial(const CampaignContext& campaign, const Run& run, const TrialContext& context)
      : run_(WithAllKnobs(run)),
        of_worker_(context.kept),
        monitor_{context.monitor.interrupted, context.monitor.warn, context.monitor.warn},
        setup_(run_, campaign.installation, campaign.of_user),
        dirs_(campaign.installation, campaign.scratch.path(), monitor_),
        parts_{campaign, run_.knobs, setup_, dirs_, memory_, context.fibers, tally()} {
    memory_.relations = campaign.fresh.relations;
    kept_ = TakeKept<Kept>(context);
    if (!kept_.checker) kept_.checker = std::make_shared<ClusterChecker>(campaign, Monitor());
    dirs_.stacks = kept_.stacks;
    // The checker of the set-up has told the user how states are laid out.
    kept_.checker->SetMonitor({monitor_.interrupted});
    inherited_.standby_ledger.emplace();
  }

  void Finish(RunResult& result) override {
    kept_.checker->MoveCountsTo(tally());
    kept_.checker->SetMonitor({});
    of_worker_ = kept_;
    ProcessTrial::Finish(result);
  }

 private:
  faults::DiskState FirstDisk() const {
    const faults::Image& fresh = parts_.campaign.fresh.For(setup_);
    return faults::DiskState(*run_.profile, setup_.has_standby ? WithStandby(fresh) : fresh);
  }

  std::shared_ptr<Recording> RecordPlain(const LifeStart& start, const Life& /*life*/) override {
    const bool is_first = start.life == 0;
    if (!is_first) inherited_ = std::any_cast<Inheritance>(start.memory);
    if (setup_.has_template) inherited_.contents.try_emplace(kTemplate);
    recorder_.emplace(parts_, run_.lives.at(start.life),
                      Outset{is_first ? FirstDisk() : start.disk, inherited_.contents,
                             inherited_.writer, is_first});
    RecordedLife life = recorder_->RecordTrunk();
    if (life.ready_at == faults::kNever && is_first)
      throw std::runtime_error("PostgreSQL does not start with a run's settings: " +
                               life.failure.value().message);
    CountRareCalls(life.recording);
    const Life& plan = run_.lives.at(start.life);
    has_many_errors_ = plan.injections.size() > 1;
    std::vector<faults::Sequence> suspects =
        ChoosePoints(PlacesOf(life.recording), (plan.crash_points + 1) / 2, plan.aim,
                     faults::Random(plan.seed), kept_.visits);
    std::shared_ptr<Recording> recording = RecordingOfLife(std::move(life));
    recording->suspect_points = std::move(suspects);
    return recording;
  }

  SnapshotCache* PrepareFor(faults::Injection& injection) override {
    const std::optional<uint32_t> number = recorder_->Aim(injection);
    if (!number) return nullptr;
    // The places that every life has get ever fewer errors. A case has only the one that matters.
    constexpr uint64_t kErrorsAtAnyPlace = 12;
    const uint64_t visits = kept_.visits.of_place[{"an error", recorder_->aimed_place()}]++;
    if (has_many_errors_ &&
        faults::Random(run_.seed + visits).Below(visits + 1) >= kErrorsAtAnyPlace)
      return nullptr;
    injection.first = *number;
    return &recorder_->snapshots();
  }

  std::shared_ptr<Recording> RecordWithError(const faults::Injection& injection,
                                             const faults::Snapshot* from) override {
    std::shared_ptr<Recording> recording =
        RecordingOfLife(recorder_->RecordBranch(injection, from));
    // The cache may hold data whose sync has failed, and PostgreSQL relies on a restart to lose
    // that.
    recording->ruled_out.Add(faults::Fault::kKill);
    return recording;
  }

  std::shared_ptr<Recording> RecordingOfLife(RecordedLife recorded) {
    // The search gives each site an equal share, so a sync's site names its kind of file.
    const faults::Image& end = recorded.recording.end;
    recorded.recording.journal = recorded.recording.journal.Edited(
        [](const Entry& entry) { return entry.kind == Entry::Kind::kSync; },
        [&](Entry& sync) { sync.text += " of " + KindOfFile(end.Get(sync.inode).label); });
    const auto life = std::make_shared<const RecordedLife>(std::move(recorded));
    auto recording =
        std::make_shared<Recording>(RecordingOf({life, &life->recording}, dirs_.store));
    recording->judge = JudgeOfLife(kept_.checker, parts_, life, inherited_);
    if (setup_.needs_whole_pages)
      recording->ruled_out = {faults::Fault::kTear, faults::Fault::kTruncate};
    recording->annotate = [this](const std::string& text) {
      return WithRelationNames(text, memory_.relations);
    };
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
      // Some versions do that with a link and an unlink.
      if (file.find("pg_wal/") != std::string::npos && entry->removed.name.starts_with('0') &&
          entry->removed.name < file.substr(file.rfind('/') + 1))
        ++tally().probes[kWalSegmentRecycled];
    }
  }

  const Run run_;
  std::any& of_worker_;
  const Monitor monitor_;  // nobody hears what a worker tells, so that becomes a warning
  const ClusterSetup setup_;
  ServerDirectories dirs_;
  RunMemory memory_;
  const RunParts parts_;
  Kept kept_;
  Inheritance inherited_;
  // These two are of the latest life.
  std::optional<LifeRecorder> recorder_;
  bool has_many_errors_ = false;
};

}  // namespace

std::unique_ptr<Trial> StartTrial(const CampaignContext& campaign, const Run& run,
                                  const TrialContext& context) {
  return std::make_unique<PostgresTrial>(campaign, run, context);
}

}  // namespace unplug::fuzz::postgres
