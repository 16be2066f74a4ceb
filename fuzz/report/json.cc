#include "fuzz/report/json.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "fuzz/report/phrases.h"
#include "fuzz/report/power_losses.h"

namespace unplug::fuzz {
namespace {

using Ordered = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;
// For each Outcome.
constexpr std::array kVerdicts = {"passed", "failed", "none"};

double Rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

// Messages can quote damaged bytes.
std::string DumpOrdered(const Ordered& json) {
  return json.dump(2, ' ', false, Ordered::error_handler_t::replace) + '\n';
}

template <typename T>
Ordered OrNull(const std::optional<T>& value) {
  return value ? Ordered(*value) : Ordered();
}

Ordered CallJson(const CallAtFault& call) {
  return {{"entry", call.entry},
          {"call", call.call},
          {"program", call.program},
          {"operation", call.operation},
          {"file", call.file},
          {"offset", OrNull(call.offset)},
          {"length", OrNull(call.length)},
          {"fate", call.fate},
          {"rule", call.rule.empty() ? Ordered() : Ordered(call.rule)},
          {"stack", call.stack}};
}

Ordered PowerLossObject(const faults::PowerLoss& loss, const FramesOf& frames_of) {
  Ordered json = {
      {"seconds", Rounded(loss.seconds)},
      {"cause", loss.cause.empty() ? Ordered() : Ordered(loss.cause)},
      {"killed", Ordered::array()},
      {"unsynced", loss.unsynced},
      {"taken", loss.harmed},
      {"exempt", loss.exempt},
      {"spared_because", loss.spared_because.empty() ? Ordered() : Ordered(loss.spared_because)},
      {"calls", Ordered::array()}};
  for (const faults::PowerLoss::Victim& process : loss.killed)
    json["killed"].push_back({{"pid", process.number}, {"program", process.program}});
  for (const faults::UnsyncedCall& call : loss.calls) {
    Ordered& described = json["calls"].emplace_back(CallJson(CallOf(call, frames_of)));
    described.update({{"pid", call.origin.task}, {"count", call.count}});
    if (call.fate.empty()) described["fate"] = nullptr;
  }
  return json;
}

Ordered EvidenceJson(const Finding& finding) {
  Ordered json = {{"calls", Ordered::array()}, {"judge_output", finding.judge_output}};
  if (!finding.promise.empty()) json["promise"] = finding.promise;
  for (const CallAtFault& call : finding.calls) json["calls"].push_back(CallJson(call));
  if (finding.injected) json["injected"] = CallJson(*finding.injected);
  if (const std::optional<Fix>& fix = finding.fix)
    json["fix"] = {{"steps", fix->steps}, {"verified", fix->verified}, {"detail", fix->detail}};
  if (const std::optional<Confirmation>& confirmation = finding.confirmation)
    json.update({{"confirmed", confirmation->confirmed}, {"confirmation", confirmation->detail}});
  return json;
}

Ordered BranchesJson(const Tally& tally) {
  const uint64_t restored = CountOf(tally.branches, kRestored);
  return {{"method", restored > 0 ? kRestored : kRerun},
          {"count", ErrorsInjected(tally)},
          {"restored", restored}};
}

Ordered RankedJson(const Report& report, const RankedProgress& ranked) {
  Ordered json = {{"exhaustive", IsExhaustive(report)},
                  {"coverage", nullptr},
                  {"unsynced", ranked.unsynced_at_exit},
                  {"layout", ranked.layout.empty() ? Ordered() : Ordered(ranked.layout)},
                  {"held_syncs", report.tally.held_syncs},
                  {"recordings", report.tally.recordings},
                  {"judgings", report.tally.judgings},
                  {"microseconds", report.tally.microseconds}};
  if (ranked.shape != 0) {
    json["floor"] = {{"reached", ranked.has_reached_floor()},
                     {"crashes_judged", ranked.crashes_judged},
                     {"crashes_left", ranked.crashes_left},
                     {"runs_left", ranked.runs_left},
                     {"seconds_left", Rounded(ranked.seconds_left)}};
  }
  if (ranked.possible_errors > 0) {
    json["branches"] = BranchesJson(report.tally);
    json["branches"]["possible"] = ranked.possible_errors;
  }
  if (const std::optional<faults::Coverage> coverage = ranked.total_coverage()) {
    json["coverage"] = {{"points", coverage->points},
                        {"points_exhausted", coverage->points_exhausted},
                        {"likely_states", coverage->likely_plans},
                        {"likely_states_tried", coverage->likely_plans_tried},
                        {"log10_states", Rounded(coverage->log10_plans)}};
  }
  return json;
}

}  // namespace

std::string SummaryJson(const Report& report) {
  const Tally& tally = report.tally;
  Ordered findings = Ordered::array();
  for (const Group& group : report.findings) {
    const Finding& finding = group.shown();
    const CaseLinks links = report.LinksOf(group);
    findings.push_back(
        {{"id", group.id},
         {"kind", finding.failure.kind},
         {"summary", finding.failure.message},
         {"expected", finding.expected()},
         {"seen", finding.seen()},
         {"source", finding.failure.source.empty() ? Ordered() : Ordered(finding.failure.source)},
         {"seed", fmt::format("{:#x}", group.seed)},
         {"count", group.count},
         {"accepted", report.IsAccepted(group)},
         {"operations", finding.operations},
         {"filesystems", finding.filesystems},
         {"story", finding.story},
         {"case", links.path.empty() ? Ordered() : Ordered(links.path)},
         {"replay", links.replay}});
    for (const auto& [name, path] : links.beside) findings.back()[name] = path;
    findings.back().update(EvidenceJson(finding));
  }
  const std::vector<std::string> missed = report.ProbesNeverHit();
  const Ordered probes = {{"hit", tally.probes.size() - missed.size()},
                          {"total", tally.probes.size()},
                          {"never_hit", missed},
                          {"counts", tally.probes}};
  Ordered json = {{"format", kJsonFormat},
                  {"command", report.command},
                  {"seed", fmt::format("{:#x}", report.seed)},
                  {"runs", report.runs},
                  {"crash_states", tally.crash_states},
                  {"seconds", Rounded(report.seconds)},
                  {"digest", fmt::format("{:016x}", report.digest)},
                  {"interrupted", report.interrupted},
                  {"operations", tally.operations},
                  {"faults", tally.faults},
                  {"lying_disk", tally.lying_disk},
                  {"probes", probes},
                  {"findings", findings},
                  {"verdict", kVerdicts.at(static_cast<size_t>(OutcomeOf(report)))},
                  {"conclusion", Headline(report)},
                  {"coverage_in_words", DescribeCoverage(report)},
                  {"warnings", report.warnings}};
  if (const std::optional<ShardCount>& shards = report.shards)
    json["shards"] = {
        {"count", shards->count}, {"missing", shards->missing}, {"unfinished", shards->unfinished}};
  if (!report.build.empty())
    json.update({{"target", report.build}, {"branches", BranchesJson(tally)}});
  if (report.ranked) json.update(RankedJson(report, *report.ranked));
  if (!report.error.empty()) json["error"] = report.error;
  return DumpOrdered(json);
}

std::string SummaryJson(const ExecReport& report) {
  Ordered json = {{"format", kJsonFormat},
                  {"command", "exec"},
                  {"seed", fmt::format("{:#x}", report.seed)},
                  {"fs", report.profile},
                  {"seconds", Rounded(report.seconds)},
                  {"exit_code", report.exit_code},
                  {"conclusion", Headline(report)},
                  {"warnings", report.warnings},
                  {"power_losses", Ordered::array()}};
  for (const faults::PowerLoss& loss : report.power_losses)
    json["power_losses"].push_back(PowerLossObject(loss, report.frames_of));
  return DumpOrdered(json);
}

std::string PowerLossJson(const std::string& command, const faults::PowerLoss& loss,
                          const FramesOf& frames_of) {
  Ordered json = {{"format", kJsonFormat}, {"command", command}};
  json.update(PowerLossObject(loss, frames_of));
  return DumpOrdered(json);
}

std::string HuntsJson(const std::string& command, const std::string& key,
                      std::optional<uint64_t> seed, const std::vector<Hunt>& hunts) {
  Ordered json = {{"format", kJsonFormat}, {"command", command}};
  if (seed) json["seed"] = fmt::format("{:#x}", *seed);
  json[key] = Ordered::array();
  for (const Hunt& hunt : hunts) {
    Ordered item = {{"name", hunt.name}};
    if (!hunt.description.empty()) item["description"] = hunt.description;
    if (hunt.seconds)
      item.update({{"found", hunt.found.has_value()},
                   {"seconds", Rounded(*hunt.seconds)},
                   {"crash_states", hunt.crash_states},
                   {"kind", nullptr},
                   {"operations", nullptr},
                   {"case", nullptr}});
    if (hunt.found)
      item.update({{"kind", hunt.found->failure.kind},
                   {"operations", hunt.found->operations},
                   {"case", hunt.case_path}});
    json[key].push_back(item);
  }
  return DumpOrdered(json);
}

std::string DoctorJson(const std::vector<Diagnosis>& diagnoses) {
  Ordered checks = Ordered::array();
  for (const Diagnosis& check : diagnoses) {
    checks.push_back({{"name", check.name},
                      {"ok", check.ok},
                      {"required", check.required},
                      {"detail", check.detail}});
  }
  return DumpOrdered(Ordered{{"format", kJsonFormat}, {"command", "doctor"}, {"checks", checks}});
}

}  // namespace unplug::fuzz
