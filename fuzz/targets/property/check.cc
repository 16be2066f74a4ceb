// The search, shrinking and report of a property.
#include "unplug/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "faults/system/kernel_disk.h"
#include "fuzz/case/case_store.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/report/phrases.h"
#include "fuzz/search/campaign.h"
#include "fuzz/search/debugger.h"
#include "fuzz/search/replay.h"
#include "fuzz/search/run_shrinker.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/timeline.h"
#include "fuzz/targets/property/property_target.h"

namespace unplug {
namespace {

constexpr const char* kNameSetting = "property";
constexpr size_t kMaxStoryLines = 120;

// An empty one counts as unset, as a shell's `NAME= command` means it.
std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

Options WithEnvironment(Options options) {
  if (const auto runs = Variable("UNPLUG_RUNS")) {
    options.runs = fuzz::ParseCount(*runs, "UNPLUG_RUNS", INT64_MAX);
    options.time.reset();
  }
  if (const auto time = Variable("UNPLUG_TIME"))
    options.time = fuzz::ParseDuration(*time, "UNPLUG_TIME");
  if (const auto seed = Variable("UNPLUG_SEED")) options.seed = fuzz::ParseSeed(*seed);
  options.jobs = static_cast<uint32_t>(fuzz::ParseCount(
      Variable("UNPLUG_JOBS").value_or(std::to_string(options.jobs)),
      Variable("UNPLUG_JOBS") ? "UNPLUG_JOBS" : "the option jobs", fuzz::kMaxJobs));
  options.out = Variable("UNPLUG_OUT").value_or(options.out);
  if (const auto suggest = Variable("UNPLUG_SUGGEST")) options.suggest = *suggest != "0";
  options.confirm = Variable("UNPLUG_CONFIRM").value_or(options.confirm);
  if (!options.confirm.empty())
    fuzz::Choose("UNPLUG_CONFIRM, or the option confirm,", options.confirm,
                 faults::kKernelFilesystems);
  if (const auto path = Variable("UNPLUG_CASE")) {
    options.cases = {*path};
    options.runs = 0;
    options.time.reset();
  }
  return options;
}

// Without Holds, nobody would hear of an EXPECT_EQ that fails in a worker. This makes it throw.
class ThrowingAssertions {
 public:
  ThrowingAssertions() : was_(flag_ != nullptr && std::exchange(*flag_, true)) {}
  ThrowingAssertions(const ThrowingAssertions&) = delete;
  ThrowingAssertions& operator=(const ThrowingAssertions&) = delete;
  ~ThrowingAssertions() {
    if (flag_ != nullptr) *flag_ = was_;
  }

 private:
  bool* const flag_ = detail::gtest_throws_on_failure;
  const bool was_;
};

class Checker {
 public:
  // `arguments` select the test in its program.
  Checker(const fuzz::Target& target, const Options& options, const std::string& arguments)
      : target_(target),
        options_(WithEnvironment(options)),
        limits_(LimitsOf(options)),
        command_(fuzz::ShellQuote(program_invocation_name) +
                 (arguments.empty() ? "" : " " + fuzz::ShellQuote(arguments))) {}

  Result Run() {
    const ThrowingAssertions assertions;
    std::random_device device;
    const uint64_t seed = options_.seed.value_or(std::uniform_int_distribution<uint64_t>()(device));
    fuzz::Summary summary = fuzz::EmptySummary(target_, "check", seed);
    for (const std::string& path : options_.cases) {
      const fuzz::Case saved = Load(path);
      if (fuzz::IsDebugged()) PerformHere(saved.run);
      const fuzz::Replayed replayed = fuzz::ReplayCase(target_, saved);
      summary.Add(summary.runs, saved.run.seed, replayed.result);
      // One that libFuzzer saved has not been shrunk.
      if (replayed.result.finding()) return Failed(summary, saved.digest == 0 ? "" : path, false);
      if (replayed.result.tally.crash_states == 0)
        summary.AddError(fmt::format("the case {} no longer leads to any crash state", path));
    }
    if (options_.runs == 0 && !options_.time) return Concluded(summary);
    fuzz::Summary searched = Search(seed);
    searched.runs += summary.runs;
    searched.tally.Add(summary.tally);
    searched.AddError(summary.error);
    return searched.findings.empty() ? Concluded(searched) : Failed(searched, "", true);
  }

 private:
  fuzz::Case Load(const std::string& path) const try {
    fuzz::Case saved =
        fuzz::ParseCase(fuzz::ReadWholeFile(path, fuzz::kMaxCaseBytes), target_.info().operations);
    const std::string& name = saved.settings[kNameSetting];
    if (!name.empty() && !options_.name.empty() && name != options_.name &&
        Variable("UNPLUG_CASE")) {
      throw fuzz::BadCase(fmt::format("it is a case of {}, and this is {}; select its test",
                                      fuzz::OneLine(name), options_.name));
    }
    target_.Validate(saved.run);
    return saved;
  } catch (const fuzz::BadCase& error) {
    throw fuzz::BadInput(fmt::format("{}: {}", path, error.what()));
  }

  // The debugger does not follow a worker.
  void PerformHere(const fuzz::Run& run) const {
    fuzz::RunContext context;
    fuzz::PerformOnce(target_, run, context);
  }

  fuzz::Summary Search(uint64_t seed) const {
    fuzz::CampaignOptions campaign{
        .seed = seed, .jobs = options_.jobs, .limits = limits_, .starts_with_own_seed = true};
    if (options_.time) campaign.time = *options_.time;
    if (!options_.time) campaign.runs = options_.runs;
    campaign.progress = [](const fuzz::Summary& so_far) { return so_far.findings.empty(); };
    fuzz::Summary summary = fuzz::RunCampaign(target_, campaign);
    // A generator that cannot draw ends its worker, and that is no finding.
    for (const fuzz::Group& group : summary.findings)
      target_.Validate(fuzz::GenerateRun(target_, group.seed, limits_));
    return summary;
  }

  Result ResultOf(const fuzz::Summary& summary, Result::Status status, std::string report) const {
    Result result{status,
                  std::move(report),
                  summary.seed,
                  summary.runs,
                  summary.tally.crash_states,
                  summary.seconds,
                  summary.tally.probes};
    for (const std::string& probe : fuzz::RunnerProbeNames(target_.info()))
      result.probes.erase(probe);
    return result;
  }

  Result Concluded(const fuzz::Summary& summary) const {
    const fuzz::Counts& counts = summary.tally.operations;
    const bool searched = options_.runs > 0 || options_.time;
    const auto no_verdict = [&](std::string_view why) {
      return ResultOf(summary, Result::Status::kNoVerdict, fmt::format("No verdict: {}.\n", why));
    };
    if (!summary.error.empty()) return no_verdict(summary.error);
    if (searched && counts.contains(kFileChanges) && counts.at(kFileChanges) == 0)
      return no_verdict("nothing was written to the simulated disk; use unplug::File for files");
    if (summary.tally.crash_states == 0) return no_verdict("no crash state was explored");
    Result result =
        ResultOf(summary, Result::Status::kPassed,
                 fmt::format("Nothing found in {} of {}{}.\n",
                             fuzz::Counted(summary.tally.crash_states, "crash state"),
                             fuzz::Counted(summary.runs, "run"),
                             searched ? fmt::format(", in {}, with UNPLUG_SEED={:#x}",
                                                    fuzz::Duration(summary.seconds), summary.seed)
                                      : ""));
    if (searched && counts.contains(kFileChanges) && !counts.contains(kPromises))
      result.report += "No operation called unplug::Promise, so no loss could count.\n";
    for (const auto& [probe, hits] : result.probes) {
      if (hits == 0) result.report += fmt::format("The probe {} was never hit.\n", probe);
    }
    return result;
  }

  // Returns its path, or nothing and the reason in `complaint`.
  std::string Save(const fuzz::Group& group, uint64_t digest, std::string& complaint) const try {
    fuzz::Case saved = fuzz::CaseOf(target_, group.shown(), digest);
    saved.settings = {{fuzz::kTargetSetting, fuzz::kPropertyTarget}, {kNameSetting, options_.name}};
    std::string name = options_.name.empty() ? "" : options_.name.substr(0, 100) + "-";
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
    const std::string path = fmt::format("{}/cases/{}{}", options_.out, name, group.CaseName());
    fuzz::PrepareDirectory(options_.out + "/cases");
    fuzz::WriteCase(path, saved, target_.info().operations);
    return path;
  } catch (const std::runtime_error& error) {
    complaint = fmt::format("  its case is not saved: {}\n", error.what());
    return "";
  }

  std::string Story(const fuzz::Finding& finding) const {
    const fuzz::Timeline timeline = fuzz::RecordTimeline(target_, finding, kMaxStoryLines);
    std::string story;
    if (timeline.left_out > 0)
      story += fmt::format("({} left out)\n", fuzz::Counted(timeline.left_out, "line"));
    for (const fuzz::TraceEvent& line : timeline.lines) story += FormatEvent(line) + "\n";
    return story.empty() ? story : story + "\n";
  }

  // With a `known_path`, that case is the finding's as it is.
  Result Failed(fuzz::Summary& summary, const std::string& known_path, bool has_seed) const {
    std::string path = known_path;
    fuzz::Group& group = summary.findings.front();
    std::string complaint;
    if (path.empty()) {
      const fuzz::RunResult shrunk =
          fuzz::IsWorthShrinking(group.smallest)
              ? fuzz::Shrink(target_, group.smallest, fuzz::UsualShrinkBudget(), {}, options_.jobs)
              : fuzz::RunResult{.findings = {group.smallest}};
      group.shrunk = *shrunk.finding();
      path = Save(group, shrunk.digest, complaint);
    }
    const fuzz::Advice advice{options_.suggest, options_.confirm};
    if (advice.is_wanted() && fuzz::IsWorthShrinking(group.smallest))
      fuzz::AddAdvice(target_, advice, limits_.faults, [] { return false; }, group.shown());
    std::string report = group.smallest.repeats ? Story(group.shown()) : "";
    report += fmt::format("{}\n{}{}", group.id, fuzz::DescribeFinding(group.shown()), complaint);
    if (group.smallest.failure.cause == fuzz::kStuck)
      report +=
          "  a task that waits for a std::mutex or the like stops all; link unplug::threads\n";
    if (has_seed)
      report += fmt::format("  repeat with: UNPLUG_SEED={:#x} {}\n", group.seed, command_);
    if (!path.empty())
      report += fmt::format("  replay with: UNPLUG_CASE={} {}\n", fuzz::ShellQuote(path), command_);
    Result result = ResultOf(summary, Result::Status::kFailed, fuzz::Printable(report));
    result.seed = group.seed;
    result.kind = group.shown().failure.kind;
    result.operations = group.shown().operations;
    result.case_path = path;
    return result;
  }

  const fuzz::Target& target_;
  const Options options_;
  const fuzz::FaultLimits limits_;
  const std::string command_;
};

}  // namespace

Result detail::Check(const Property& property, const std::string& arguments) try {
  const PropertyTarget target(property, /*watchdog=*/!fuzz::IsDebugged());
  return Checker(target, property.options, arguments).Run();
} catch (const std::runtime_error& error) {
  return {.report = fuzz::Printable(fmt::format("No verdict: {}.\n", error.what()))};
}

Result Check(const Property& property) { return detail::Check(property, ""); }

}  // namespace unplug
