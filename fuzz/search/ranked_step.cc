#include "fuzz/search/ranked_step.h"

#include "fuzz/case/text.h"
#include "fuzz/search/chain_shrinker.h"
#include "fuzz/search/runner_base.h"

namespace unplug::fuzz {
namespace {

using StepKind = RankedStep::Kind;

constexpr uint64_t kStatesToFindADefectAgain = 200;
constexpr const char* kJudgeCutShort =
    "--time ran out while a judge was running long: it may hang, or its failure could not be "
    "looked into; raise --time, or lower --timeout";

// Returns the recording with a judge that passes a state if the next life can do its work on it.
RecordingPtr JudgedByNextLife(const Recording& recording) {
  const auto copy = std::make_shared<Recording>(recording);
  copy->judge = recording.judge->OfNextLife();
  return copy;
}

class StepRunner final : public RunnerBase {
 public:
  StepRunner(const Target& target, const Run& run, RankedContext& context,
             const RunOptions& options, const RankedStep& step)
      : RunnerBase(target, run, context.run, options), context_(context), step_(step) {
    trial_context_.monitor.interrupted = [this] {
      // The first recording takes what it takes.
      if ((step_.kind != StepKind::kFloor || result_.seconds_aside > 0) && TimeLeft() <= Seconds())
        throw OutOfTime();
      return monitor_.interrupted();
    };
  }

 private:
  Seconds TimeSpent() const { return watch_.elapsed() - Seconds(result_.seconds_aside); }
  Seconds TimeLeft() const { return step_.time_limit - TimeSpent(); }

  void Work() override {
    if (step_.kind == StepKind::kRest) return Search(context_.floor_search, 0);
    const RecordingPtr recording =
        step_.kind == StepKind::kLater
            ? RecordLater()
            : trial_->Record({faults::DiskState(*run_.profile)}, run_.lives.at(0));
    const bool wants_error = step_.kind == StepKind::kError || step_.later.injection;
    if (!recording || (wants_error && recording->hits.empty())) return;
    CountHits(*recording);
    result_.tally.most_lives = step_.later.life() + 1;
    const uint64_t passed = step_.on_recorded(recording);
    if (recording->first_point() > recording->journal->next_sequence()) return;

    CrashSearchOptions options{{.faults = run_.faults,
                                .seed = run_.seed,
                                .first_point = recording->first_point(),
                                .shard = step_.shard},
                               options_.accepted,
                               step_.keep_going};
    if (step_.kind != StepKind::kError && step_.kind != StepKind::kVariant)
      options.keys = context_.keys;
    if (IsSample()) options.explore.seed = run_.lives.at(0).seed;
    const auto search = std::make_shared<CrashSearch>(recording, recording->journal, options);
    if (step_.kind == StepKind::kFloor) {
      context_.floor_search = search;
      result_.seconds_aside = watch_.elapsed().count();
      recording->judge->LimitTime(TimeLeft());
      TestJudge(*recording->judge);
    }
    Search(search, passed);
    if (step_.kind == StepKind::kFloor) TellPassingRecording(*recording);
  }

  bool IsSample() const {
    return step_.kind == StepKind::kSchedule || step_.kind == StepKind::kLater;
  }

  void TestJudge(Judge& judge) try {
    if (judge.SelfTest(trial_context_.monitor)) ++result_.tally.rejections;
  } catch (const OutOfTime&) {
    throw std::runtime_error(
        "--time ran out while the judge was being tried with no crash; raise that limit, or leave "
        "it out");
  }

  SearchPass Within(const Allowance& allowance) {
    SearchPass pass{result_, monitor_,
                    allowance - Allowance{TimeSpent(), result_.tally.crash_states}};
    pass.on_checked = [this](const Candidate&, CheckResult&) {
      observer_.on_progress(result_);
      return true;
    };
    return pass;
  }

  // `passed` crashes of the floor need no check.
  void Search(const std::shared_ptr<CrashSearch>& search, uint64_t passed) {
    const Recording& recording = *search->checker().recording();
    recording.judge->LimitTime(TimeLeft());
    try {
      // A race or a bad recovery may need no harm at all.
      if (IsSample())
        search->CheckOne({recording.journal->next_sequence()}, Within(step_.to_floor));
      if (step_.kind == StepKind::kVariant) {
        search->CheckLosingAll(recording.suspect_points, Within(step_.to_floor));
      } else {
        if (step_.kind != StepKind::kRest) search->CheckFloor(Within(step_.to_floor), passed);
        if (step_.kind == StepKind::kRest ||
            (step_.kind != StepKind::kFloor && result_.floor_left == 0))
          search->CheckRest(Within(step_.beyond_floor));
      }
    } catch (const Interruption&) {
      result_.is_cut_short = true;
    } catch (const OutOfTime&) {
      result_.is_cut_short = true;
      result_.error = kJudgeCutShort;
    }
    if (step_.kind != StepKind::kVariant && !IsSample()) result_.coverage = search->coverage();
    ReportDefects(step_.later.from, step_.later.life(), search, false);
  }

  // Returns whether there was any. `of_next_life` says that the search's judge is that one.
  bool ReportDefects(const CrashChain& before, size_t life,
                     const std::shared_ptr<CrashSearch>& search, bool of_next_life) {
    std::vector<Defect> defects = search->TakeDefects();
    for (Defect& defect : defects) {
      const std::string id = IdOf(defect.failure);
      if (step_.known.contains(id)) {
        result_.recurrences[id] += defect.count;
        continue;
      }
      defect.crash.life = life;
      ChainedDefect found{before, search, defect};
      if (!before.empty() && !options_.accepted.contains(id) && defect.failure.kind != kHang)
        found = Shrunk(std::move(found), of_next_life);
      Report(found.before, found.search->checker(), found.defect);
      search->checker().judge().LimitTime(TimeLeft());
    }
    return !defects.empty();
  }

  ChainedDefect Shrunk(ChainedDefect found, bool of_next_life) {
    const auto record = [&](const LaterRun& run) {
      const RecordingPtr recording = RecordFrom(run);
      return recording && !recording->failure ? recording : nullptr;
    };
    const auto find = [&](RecordingPtr recording, const PlannedCrash& crash,
                          const std::string& id) -> std::optional<ChainedDefect> {
      if (of_next_life) recording = JudgedByNextLife(*recording);
      const auto search = std::make_shared<CrashSearch>(
          recording, recording->journal,
          CrashSearchOptions{{run_.faults, run_.seed}, options_.accepted, false, true});
      RunResult unused;
      search->CheckOne(crash, {unused, trial_context_.monitor});
      search->CheckFloor({unused, trial_context_.monitor, {.states = kStatesToFindADefectAgain}});
      for (Defect& defect : search->TakeDefects()) {
        if (IdOf(defect.failure) != id) continue;
        defect.judge_output = recording->judge->Recheck(search->checker().StateOf(defect));
        return ChainedDefect{{}, search, defect};
      }
      return std::nullopt;
    };
    return ShrinkChain(std::move(found), {record, find});
  }

  // Returns null unless the judge has nothing against the state that the run starts from.
  RecordingPtr RecordFrom(const LaterRun& run) {
    const Crash& crash = run.from.back();
    const faults::DiskState before = DiskBefore(crash);
    const faults::CrashState state(before, crash.plan);
    CheckResult checked = crash.recording->judge->Check(CheckedState::Of(state));
    if (checked.rejected || !Permits(before, crash.plan)) return nullptr;
    Life life;
    if (run.injection) life.injections = {*run.injection};
    return trial_->Record(
        {state.disk, std::move(checked.memory), run.life(), crash.recording, run.only_recovers},
        life);
  }

  // Returns null if the step has nothing to search. Whatever fails is blamed on the last crash.
  RecordingPtr RecordLater() {
    const Crash& crash = step_.later.from.back();
    crash.recording->judge->LimitTime(TimeLeft());
    RecordingPtr recording = RecordFrom(step_.later);
    if (recording && !recording->failure) return recording;

    const bool of_next_life = recording && !step_.later.only_recovers;
    const auto search = std::make_shared<CrashSearch>(
        of_next_life ? JudgedByNextLife(*crash.recording) : crash.recording, crash.journal,
        CrashSearchOptions{{run_.faults, run_.seed}, options_.accepted, step_.keep_going});
    search->CheckOne({crash.point, crash.plan}, Within({}));
    if (!ReportDefects({step_.later.from.begin(), step_.later.from.end() - 1}, crash.life, search,
                       of_next_life) &&
        recording)
      result_.doubts.insert("on one crash state, the program failed once and succeeded once; " +
                            OneLine(recording->failure->message));
    return nullptr;
  }

  RankedContext& context_;
  const RankedStep& step_;
  const Stopwatch watch_;
};

}  // namespace

RunResult PerformStep(const Target& target, const Run& run, RankedContext& context,
                      const RunOptions& options, const RankedStep& step) {
  return StepRunner(target, run, context, options, step).Perform();
}

}  // namespace unplug::fuzz
