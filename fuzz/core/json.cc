#include "fuzz/core/json.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace unplug::faults {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, kind, cause, message, expected, seen, source)
}  // namespace unplug::faults

namespace unplug::fuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, crash_states, faults, lying_disk, probes, operations,
                                   sync_sites)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, failure, seed, operations, filesystems, story, run)

namespace {

using Ordered = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;

double Rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

// Messages can quote damaged bytes.
template <typename Json>
std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string SummaryJson(const Summary& summary) {
  const Tally& tally = summary.tally;
  Ordered findings = Ordered::array();
  for (const Summary::Group& group : summary.findings) {
    const Finding& finding = group.first;
    findings.push_back(
        {{"id", finding.id()},
         {"kind", finding.failure.kind},
         {"summary", finding.failure.message},
         {"expected", finding.expected()},
         {"seen", finding.seen()},
         {"source", finding.failure.source.empty() ? Ordered() : Ordered(finding.failure.source)},
         {"seed", fmt::format("{:#x}", finding.seed)},
         {"count", group.count},
         {"operations", finding.operations},
         {"filesystems", finding.filesystems},
         {"story", finding.story},
         {"case", group.case_path.empty() ? Ordered() : Ordered(group.case_path)},
         {"replay", summary.ReplayCommand(group)}});
  }
  const std::vector<std::string> missed = summary.ProbesNeverHit();
  const Ordered probes = {{"hit", tally.probes.size() - missed.size()},
                          {"total", tally.probes.size()},
                          {"never_hit", missed},
                          {"counts", tally.probes}};
  const Ordered json = {{"format", kJsonFormat},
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
                        {"findings", findings}};
  return Dump(json, 2);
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
      item.update({{"kind", hunt.found->first.failure.kind},
                   {"operations", hunt.found->first.operations},
                   {"case", hunt.found->case_path}});
    json[key].push_back(item);
  }
  return Dump(json, 2);
}

std::string DoctorJson(const std::vector<Diagnosis>& diagnoses) {
  Ordered checks = Ordered::array();
  for (const Diagnosis& check : diagnoses) {
    checks.push_back({{"name", check.name},
                      {"ok", check.ok},
                      {"required", check.required},
                      {"detail", check.detail}});
  }
  return Dump(Ordered{{"format", kJsonFormat}, {"command", "doctor"}, {"checks", checks}}, 2);
}

std::string EncodeResult(const RunResult& result) {
  nlohmann::json json = {{"digest", result.digest}, {"tally", result.tally}};
  if (result.finding) json["finding"] = *result.finding;
  return Dump(json, -1);
}

RunResult DecodeResult(const std::string& bytes) {
  const nlohmann::json json = nlohmann::json::parse(bytes);
  RunResult result{json.at("digest").get<uint64_t>(), json.at("tally").get<Tally>()};
  if (json.contains("finding")) result.finding = json.at("finding").get<Finding>();
  return result;
}

}  // namespace unplug::fuzz
