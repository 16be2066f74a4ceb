#include "fuzz/core/json.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace unplug::faults {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, kind, cause, message)
}  // namespace unplug::faults

namespace unplug::fuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, crash_states, faults, lying_disk, probes, operations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, failure, seed, operations, filesystems, story)

namespace {

using Ordered = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;

// Messages can quote damaged bytes.
template <typename Json>
std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string SummaryJson(const Summary& summary) {
  const Tally& tally = summary.tally;
  Ordered findings = Ordered::array();
  for (const auto& [finding, count] : summary.findings) {
    findings.push_back({{"id", finding.id()},
                        {"kind", finding.failure.kind},
                        {"summary", finding.failure.message},
                        {"seed", fmt::format("{:#x}", finding.seed)},
                        {"count", count},
                        {"operations", finding.operations},
                        {"filesystems", finding.filesystems},
                        {"story", finding.story},
                        {"case", nullptr},
                        {"replay", summary.ReplayCommand(finding)}});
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
                        {"seconds", std::round(summary.seconds * 1000) / 1000},
                        {"digest", fmt::format("{:016x}", summary.digest)},
                        {"interrupted", summary.interrupted},
                        {"operations", tally.operations},
                        {"faults", tally.faults},
                        {"lying_disk", tally.lying_disk},
                        {"probes", probes},
                        {"findings", findings}};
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
