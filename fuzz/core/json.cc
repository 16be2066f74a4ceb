#include "fuzz/core/json.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace unplug::fuzz {
namespace {

using Ordered = nlohmann::ordered_json;

constexpr int kJsonFormat = 1;

double Rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

// Messages can quote damaged bytes.
std::string Dump(const Ordered& json) {
  return json.dump(2, ' ', false, Ordered::error_handler_t::replace) + '\n';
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
                  {"findings", findings}};
  if (const std::optional<Summary::Shards>& shards = summary.shards)
    json["shards"] = {
        {"count", shards->count}, {"missing", shards->missing}, {"unfinished", shards->unfinished}};
  return Dump(json);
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
  return Dump(json);
}

std::string DoctorJson(const std::vector<Diagnosis>& diagnoses) {
  Ordered checks = Ordered::array();
  for (const Diagnosis& check : diagnoses) {
    checks.push_back({{"name", check.name},
                      {"ok", check.ok},
                      {"required", check.required},
                      {"detail", check.detail}});
  }
  return Dump(Ordered{{"format", kJsonFormat}, {"command", "doctor"}, {"checks", checks}});
}

}  // namespace unplug::fuzz
