#include "fuzz/targets/program/saved_finding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "fuzz/targets/program/saved_words.h"

namespace unplug::fuzz {
namespace {

// The states, in their order.
enum Saved : uint8_t { kStart, kAtLastPromise, kAtNextPromise, kCrashState, kCount };

// Each promise is a line that starts with one of these.
constexpr char kLineMark = '>';
constexpr std::string_view kExitMark = "exit";
constexpr const char* kOutputSetting = "finding-judge-output";

}  // namespace

std::vector<faults::Image> SaveFinding(Court& court, const Defect& defect, const Group& group,
                                       Case& saved) {
  History& history = court.history();
  const Scene scene = court.SceneOf(defect.incident);
  const size_t last = history.LastBefore(scene.point);
  const Finding& finding = group.shown();

  saved.run.seed = group.seed;
  saved.run.knobs = {
      {"last-promise", last}, {"lied", scene.lied ? 1 : 0}, {"operations", finding.operations}};

  std::vector<std::string> promises;
  for (const History::Promise& promise :
       std::span(history.promises()).first(std::min(last + 1, history.last())))
    promises.push_back(promise.line ? kLineMark + *promise.line : std::string(kExitMark));
  SaveWords(finding, group.timeline, saved);
  saved.settings["promises"] = JoinLines(promises);
  saved.settings[kOutputSetting] = defect.judge_output;
  return {history.At(0), history.AtPromise(last), history.AtPromise(last + 1), scene.image};
}

SavedFinding::SavedFinding(const Case& saved, const std::vector<faults::Image>& images) {
  Finding finding = SavedWords(saved);
  finding.seed = saved.run.seed;
  finding.operations = ValueOf(saved.run.knobs, "operations");
  group_ = {finding.id(), 1, 0, finding.seed, finding};
  trace_ = SavedTrace(saved);

  // Here a promise's number is its moment too.
  std::vector<History::Promise> promises;
  for (const std::string& line : SplitLines(ValueOf(saved.settings, "promises")))
    promises.push_back({promises.size() + 1, line.starts_with(kLineMark)
                                                 ? std::optional(line.substr(1))
                                                 : std::nullopt});
  const uint64_t last = ValueOf(saved.run.knobs, "last-promise");
  if (images.size() != kCount || last > promises.size() || promises.size() > last + 1)
    throw BadCase("its states and its promises do not fit together");
  scene_ = {images[kCrashState], last, last, ValueOf(saved.run.knobs, "lied") != 0};
  history_.emplace(
      std::move(promises), last + 1,
      std::map<faults::Sequence, faults::Image>{
          {0, images[kStart]}, {last, images[kAtLastPromise]}, {last + 1, images[kAtNextPromise]}});
  group_.evidence = {.promise = history_->NameOf(last),
                     .judge_output = SettingOf(saved.settings, kOutputSetting)};
}

std::optional<Group> SavedFinding::JudgeAgain(const Scenario& scenario, Clerk& clerk) {
  const std::unique_ptr<Judge> judge = MakeJudge(scenario, *history_, clerk);
  clerk.BecomeCareful();
  judge->TryOnStart();
  const std::optional<faults::Failure> failure = judge->Rule(scene_).failure;
  if (!failure) return std::nullopt;
  Group group = group_;
  group.evidence->judge_output = judge->Recheck(scene_);
  // Without the other moments, a state that was lost or partial can only look corrupt.
  faults::Failure& shown = group.smallest.failure;
  if (failure->seen != shown.seen) {
    shown = {failure->kind,     shown.cause,   failure->message,
             failure->expected, failure->seen, shown.source};
    group.id = IdOf(shown);
  }
  return group;
}

}  // namespace unplug::fuzz
