// unplug bugs and unplug audit.
#include <fmt/core.h>

#include <algorithm>

#include "cli/arguments.h"
#include "cli/cases.h"
#include "cli/guidance.h"
#include "cli/interrupt.h"
#include "cli/output_directory.h"
#include "cli/progress.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/text.h"
#include "fuzz/report/json.h"
#include "fuzz/targets/engine/settings.h"

namespace unplug::cli {
namespace {

// Enough to come across every sync site, and to see that the engine passes as it is.
constexpr uint64_t kSurveyRuns = 200;

// Searches, and saves what it finds as NAME.case.
void SearchAndSave(const fuzz::Settings& settings, fuzz::CampaignOptions options,
                   const fuzz::Flags& flags, fuzz::Hunt& hunt) {
  const bool guided = fuzz::IsGiven(flags, "guided");
  // Each hunt starts from no corpus.
  std::optional<faults::ScratchDirectory> corpus;
  const fuzz::EngineTarget target = fuzz::TargetFor(settings);
  if (guided) Guide(options, target, settings, {corpus.emplace().path()});
  fuzz::Summary summary = RunWithProgress(target, options);
  hunt.seconds = summary.seconds;
  hunt.crash_states = summary.tally.crash_states;
  if (summary.findings.empty()) return;
  hunt.case_path = fmt::format("{}/cases/{}.case", OutOf(flags), hunt.name);
  const fuzz::Launcher sanitizing =
      guided ? ShrinkingLauncher(settings, summary.findings[0]) : fuzz::Launcher();
  ShrinkAndSave(target, {fuzz::UsualShrinkBudget(Interrupted), sanitizing, options.jobs},
                hunt.case_path, summary.findings[0]);
  hunt.found = summary.findings[0].shown();
}

void PrintRow(const fuzz::Hunt& hunt, std::string_view found, std::string_view not_found) {
  const std::string outcome =
      hunt.found ? fmt::format("{}: {}, {}, {}", found, hunt.found->failure.kind,
                               fuzz::Counted(hunt.found->operations, "operation"), hunt.case_path)
                 : fmt::format("{} in {} crash states", not_found, hunt.crash_states);
  fmt::print("{:<29} {:>6.2f} s  {}\n", hunt.name, hunt.seconds.value_or(0), outcome);
  std::fflush(stdout);
}

void Publish(const std::string& json, const fuzz::Flags& flags) {
  fuzz::WriteFileAtomically(OutOf(flags) + "/summary.json", json);
  if (fuzz::IsGiven(flags, "json")) fmt::print("{}", json);
}

// Returns the options of a hunt, and opens `out`, which keeps other campaigns away from the
// summary.
fuzz::CampaignOptions Prepare(const fuzz::Flags& flags, const std::string& default_time,
                              std::optional<OutputDirectory>& out) {
  fuzz::CampaignOptions options = SearchOptionsOf(flags, {}, default_time);
  out.emplace(OutOf(flags)).SetEarlierAside();
  CatchInterrupts();
  fmt::print(stderr, "seed {:#x}\n", options.seed);
  return options;
}

}  // namespace

Exit BugsCommand(const Invocation& invocation) {
  const fuzz::Flags& flags = invocation.flags;
  const std::vector<std::string>& names = invocation.operands;
  const bool hunt = fuzz::IsGiven(flags, "hunt");
  std::vector<engine::Bug> wanted(names.size());
  std::ranges::transform(names, wanted.begin(), fuzz::BugNamed);
  if (std::ranges::count(wanted, engine::Bug::kNone) > 0)
    throw BadInput("name planted bugs to hunt, or none at all to hunt every one");
  std::optional<OutputDirectory> out;
  const fuzz::CampaignOptions options = hunt ? Prepare(flags, "60s", out) : fuzz::CampaignOptions();
  std::vector<fuzz::Hunt> hunts;
  for (const engine::PlantedBug& planted : engine::kPlantedBugs) {
    if (Interrupted() || (!wanted.empty() && std::ranges::count(wanted, planted.bug) == 0))
      continue;
    fuzz::Hunt& one =
        hunts.emplace_back(fuzz::Hunt{std::string(planted.name), std::string(planted.description)});
    if (hunt) SearchAndSave({{fuzz::kBugSetting, one.name}}, options, flags, one);
    if (fuzz::IsGiven(flags, "json")) continue;
    hunt ? PrintRow(one, "found", "NOT FOUND")
         : fmt::print("{:<29} {}\n", one.name, one.description);
  }
  if (hunt) Publish(fuzz::HuntsJson("bugs", "bugs", options.seed, hunts), flags);
  if (!hunt && fuzz::IsGiven(flags, "json"))
    fmt::print("{}", fuzz::HuntsJson("bugs", "bugs", std::nullopt, hunts));
  if (Interrupted()) return Exit::kInterrupted;
  return !hunt || std::ranges::all_of(hunts,
                                      [](const fuzz::Hunt& one) { return one.found.has_value(); })
             ? Exit::kClean
             : Exit::kFinding;
}

Exit AuditCommand(const Invocation& invocation) {
  const fuzz::Flags& flags = invocation.flags;
  std::optional<OutputDirectory> out;
  fuzz::CampaignOptions options = Prepare(flags, "10m", out);
  options.limits.faults = faults::kHonestFaults;
  const fuzz::Summary survey = RunWithProgress(
      fuzz::TargetFor({}),
      {.seed = options.seed, .runs = kSurveyRuns, .jobs = options.jobs, .limits = options.limits});
  if (!survey.findings.empty()) {
    throw std::runtime_error(
        fmt::format("the engine fails with every sync in place, so run `unplug fuzz` first: {}",
                    survey.findings[0].smallest.failure.message));
  }
  // The time is for all the sites. What one of them does not need goes to the rest.
  std::chrono::duration<double> left = options.time;
  std::vector<fuzz::Hunt> hunts;
  for (const auto& [site, count] : survey.tally.sync_sites) {
    if (Interrupted()) break;
    options.time = left / static_cast<double>(survey.tally.sync_sites.size() - hunts.size());
    options.limits.omitted_sync = site;
    fuzz::Hunt& hunt = hunts.emplace_back(fuzz::Hunt{site});
    SearchAndSave({}, options, flags, hunt);
    left -= std::min(options.time, std::chrono::duration<double>(hunt.seconds.value_or(0)));
    if (!fuzz::IsGiven(flags, "json")) PrintRow(hunt, "needed", "no need found");
  }
  Publish(fuzz::HuntsJson("audit", "sites", options.seed, hunts), flags);
  return Interrupted() ? Exit::kInterrupted : Exit::kClean;
}

}  // namespace unplug::cli
