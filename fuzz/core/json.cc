#include "fuzz/core/json.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "fuzz/core/report/words.h"

namespace unplug::fuzz {
namespace {

using Ordered = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;
// For each Summary::Outcome.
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

Ordered EvidenceJson(const ProgramEvidence& evidence) {
  Ordered json = {{"promise", evidence.promise},
                  {"calls", Ordered::array()},
                  {"judge_output", evidence.judge_output}};
  for (const CallAtFault& call : evidence.calls) json["calls"].push_back(CallJson(call));
  if (evidence.injected) json["injected"] = CallJson(*evidence.injected);
  if (const std::optional<Fix>& fix = evidence.fix)
    json["fix"] = {{"steps", fix->steps}, {"verified", fix->verified}, {"detail", fix->detail}};
  if (const std::optional<Confirmation>& confirmation = evidence.confirmation)
    json.update({{"confirmed", confirmation->confirmed}, {"confirmation", confirmation->detail}});
  return json;
}

Ordered BranchesJson(uint64_t count, uint64_t restored) {
  return {{"method", restored > 0 ? kRestored : kRerun}, {"count", count}, {"restored", restored}};
}

Ordered FactsJson(const ProgramFacts& facts) {
  Ordered json = {{"exhaustive", facts.exhaustive()},
                  {"coverage", nullptr},
                  {"unsynced", facts.unsynced_at_exit},
                  {"layout", facts.layout.empty() ? Ordered() : Ordered(facts.layout)},
                  {"held_syncs", facts.held_syncs}};
  if (const std::optional<FloorProgress>& floor = facts.floor) {
    json["floor"] = {{"reached", floor->reached()},
                     {"crashes_judged", floor->crashes_judged},
                     {"crashes_left", floor->crashes_left},
                     {"runs_left", floor->runs_left},
                     {"seconds_left", Rounded(floor->seconds_left)}};
  }
  if (const std::optional<Branches>& branches = facts.branches) {
    json["branches"] = BranchesJson(branches->count, branches->restored);
    json["branches"]["possible"] = branches->possible;
  }
  if (const std::optional<faults::Coverage>& coverage = facts.coverage) {
    json["coverage"] = {{"points", coverage->points},
                        {"points_exhausted", coverage->points_exhausted},
                        {"likely_states", coverage->likely_plans},
                        {"likely_states_tried", coverage->likely_plans_tried},
                        {"log10_states", Rounded(coverage->log10_plans)}};
  }
  return json;
}

}  // namespace

std::string SummaryJson(const Summary& summary) {
  const Tally& tally = summary.tally;
  Ordered findings = Ordered::array();
  for (const Group& group : summary.findings) {
    const Finding& finding = group.shown();
    findings.push_back(
        {{"id", group.id},
         {"kind", finding.failure.kind},
         {"summary", finding.failure.message},
         {"expected", finding.expected()},
         {"seen", finding.seen()},
         {"source", finding.failure.source.empty() ? Ordered() : Ordered(finding.failure.source)},
         {"seed", fmt::format("{:#x}", group.seed)},
         {"count", group.count},
         {"accepted", group.accepted},
         {"operations", finding.operations},
         {"filesystems", finding.filesystems},
         {"story", finding.story},
         {"case", group.case_path.empty() ? Ordered() : Ordered(group.case_path)},
         {"replay", summary.ReplayCommand(group)}});
    if (!group.script_path.empty()) findings.back()["sql"] = group.script_path;
    if (group.evidence) findings.back().update(EvidenceJson(*group.evidence));
  }
  const std::vector<std::string> missed = summary.ProbesNeverHit();
  const Ordered probes = {{"hit", tally.probes.size() - missed.size()},
                          {"total", tally.probes.size()},
                          {"never_hit", missed},
                          {"counts", tally.probes}};
  Ordered json = {{"format", kJsonFormat},
                  {"command", summary.command},
                  {"seed", fmt::format("{:#x}", summary.seed)},
                  {"runs", summary.runs},
                  {"crash_states", tally.crash_states},
                  {"seconds", Rounded(summary.seconds)},
                  {"digest", fmt::format("{:016x}", summary.digest)},
                  {"interrupted", summary.interrupted},
                  {"operations", tally.operations},
                  {"faults", tally.faults},
                  {"lying_disk", tally.lying_disk},
                  {"probes", probes},
                  {"findings", findings},
                  {"verdict", kVerdicts.at(static_cast<size_t>(summary.outcome()))},
                  {"conclusion", summary.Headline()},
                  {"coverage_in_words", DescribeCoverage(summary)},
                  {"warnings", summary.warnings}};
  if (const std::optional<Summary::Shards>& shards = summary.shards)
    json["shards"] = {
        {"count", shards->count}, {"missing", shards->missing}, {"unfinished", shards->unfinished}};
  if (!summary.target.empty()) {
    json["target"] = summary.target;
    const uint64_t restored = CountOf(tally.branches, kRestored);
    json["branches"] = BranchesJson(restored + CountOf(tally.branches, kRerun), restored);
  }
  if (summary.program_facts) json.update(FactsJson(*summary.program_facts));
  if (!summary.obstacle.empty()) json["error"] = summary.obstacle;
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
      item.update({{"kind", hunt.found->shown().failure.kind},
                   {"operations", hunt.found->shown().operations},
                   {"case", hunt.found->case_path}});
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
