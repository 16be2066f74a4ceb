#include "fuzz/cli/museum_commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/process/scratch_folder.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/output_folder.h"
#include "fuzz/cli/progress.h"
#include "fuzz/core/json.h"
#include "fuzz/core/report/words.h"
#include "fuzz/core/stored_files.h"

namespace unplug::cli {
namespace {

// Enough to come across every sync site, and to see that the engine passes as it is.
constexpr uint64_t kSurveyRuns = 200;

// Searches, and saves what it finds as NAME.case.
void Pursue(const fuzz::Settings& settings, fuzz::CampaignOptions options,
            const SearchFlags& search, bool guided, fuzz::Hunt& hunt) {
  // Each hunt starts from no corpus.
  std::optional<faults::ScratchFolder> corpus;
  if (guided) Guide(options, settings, {corpus.emplace().path()});
  const fuzz::EngineTarget target = fuzz::TargetFor(settings);
  fuzz::Summary summary = RunWithProgress(target, options);
  hunt.seconds = summary.seconds;
  hunt.crash_states = summary.tally.crash_states;
  if (summary.findings.empty()) return;
  ShrinkAndSave(target, settings, {fuzz::UsualPatience(Interrupted), guided, options.jobs},
                fmt::format("{}/cases/{}.case", search.out, hunt.name), summary.findings[0]);
  hunt.found = summary.findings[0];
}

void PrintRow(const fuzz::Hunt& hunt, std::string_view found, std::string_view not_found) {
  const std::string outcome =
      hunt.found ? fmt::format("{}: {}, {}, {}", found, hunt.found->shown().failure.kind,
                               fuzz::Counted(hunt.found->shown().operations, "operation"),
                               hunt.found->case_path)
                 : fmt::format("{} in {} crash states", not_found, hunt.crash_states);
  fmt::print("{:<29} {:>6.2f} s  {}\n", hunt.name, hunt.seconds.value_or(0), outcome);
  std::fflush(stdout);
}

void Publish(const std::string& json, const SearchFlags& search) {
  fuzz::WriteFileAtomically(search.out + "/summary.json", json);
  if (search.json) fmt::print("{}", json);
}

// Holding `out` keeps other campaigns away from the summary.
fuzz::CampaignOptions Prepare(const SearchFlags& search, const std::string& default_time,
                              std::optional<OutputFolder>& out) {
  fuzz::CampaignOptions options = search.Options(default_time);
  out.emplace(search.out).SetEarlierAside();
  CatchInterrupts();
  fmt::print(stderr, "seed {:#x}\n", options.seed);
  return options;
}

}  // namespace

Exit BugsCommand::Run() const {
  std::vector<engine::Bug> wanted(names.size());
  std::ranges::transform(names, wanted.begin(), ParseBug);
  if (std::ranges::count(wanted, engine::Bug::kNone) > 0)
    throw BadInput("name exhibits to hunt, or none at all to hunt every one");
  std::optional<OutputFolder> out;
  const fuzz::CampaignOptions options =
      hunt ? Prepare(search, "60s", out) : fuzz::CampaignOptions();
  std::vector<fuzz::Hunt> hunts;
  for (const engine::Exhibit& exhibit : engine::kExhibits) {
    if (Interrupted() || (!wanted.empty() && std::ranges::count(wanted, exhibit.bug) == 0))
      continue;
    fuzz::Hunt& one =
        hunts.emplace_back(fuzz::Hunt{std::string(exhibit.name), std::string(exhibit.description)});
    if (hunt) Pursue({{fuzz::kBugSetting, one.name}}, options, search, guided, one);
    if (search.json) continue;
    hunt ? PrintRow(one, "found", "NOT FOUND")
         : fmt::print("{:<29} {}\n", one.name, one.description);
  }
  if (hunt) Publish(fuzz::HuntsJson("bugs", "bugs", options.seed, hunts), search);
  if (!hunt && search.json) fmt::print("{}", fuzz::HuntsJson("bugs", "bugs", std::nullopt, hunts));
  if (Interrupted()) return Exit::kInterrupted;
  return !hunt || std::ranges::all_of(hunts,
                                      [](const fuzz::Hunt& one) { return one.found.has_value(); })
             ? Exit::kClean
             : Exit::kFinding;
}

Exit AuditCommand(const SearchFlags& search) {
  std::optional<OutputFolder> out;
  fuzz::CampaignOptions options = Prepare(search, "10m", out);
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
    Pursue({}, options, search, false, hunt);
    left -= std::min(options.time, std::chrono::duration<double>(hunt.seconds.value_or(0)));
    if (!search.json) PrintRow(hunt, "needed", "no need found");
  }
  Publish(fuzz::HuntsJson("audit", "sites", options.seed, hunts), search);
  return Interrupted() ? Exit::kInterrupted : Exit::kClean;
}

}  // namespace unplug::cli
