#include "fuzz/core/encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

// The names of these members are the stored format.
namespace unplug::faults {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, kind, cause, message, expected, seen, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, points, points_exhausted, likely_plans,
                                   likely_plans_tried, log10_plans)
}  // namespace unplug::faults

namespace unplug::fuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoryLine, kind, text, step, task, source, entry, file, in_part)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline, lines, left_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tally, crash_states, most_lives, faults, lying_disk,
                                                probes, operations, sync_sites, branches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, failure, seed, operations, filesystems,
                                                story, run, repeats, timeline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunResult, digest, tally, finding, obstacle,
                                                warnings)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallAtFault, entry, call, program, operation, file, offset,
                                   length, fate, rule, stack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fix, steps, verified, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Confirmation, confirmed, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramEvidence, calls, promise, injected, fix, confirmation,
                                   judge_output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Branches, count, restored, possible)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FloorProgress, crashes_judged, crashes_left, runs_left,
                                   seconds_left)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramFacts, invocation, recorded, faults, profile, floor,
                                   held_syncs, coverage, unsynced_at_exit, branches, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Group, id, count, run, seed, smallest, shrunk, timeline, settled,
                                   evidence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary::Sample, seconds, crash_states)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, command, seed, runs, seconds, digest, tally, findings,
                                   samples, probe_seconds, obstacle, warnings, program_facts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignState, flags, finished, complete, summary)

namespace {

using nlohmann::json;

// Messages can quote damaged bytes.
std::string Dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

// Seeds and digests are stored as text, since many JSON tools round a number of 64 bits.
template <typename Convert>
void ConvertWideNumbers(json& summary, const Convert& convert) {
  for (const char* key : {"seed", "digest"}) convert(summary.at(key));
  for (json& group : summary.at("findings")) {
    for (json* holder : {&group, &group.at("smallest"), &group.at("shrunk")}) {
      if (!holder->is_null()) convert(holder->at("seed"));
    }
  }
}

// Both become parts of a file's name.
bool HasPlainKindAndId(const Group& group) {
  return (group.smallest.failure.kind + group.id)
             .find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

// Version 1 had shorter ids, and did not store the lack of a verdict.
void MigrateFromVersion1(json& stored) {
  json& summary = stored.at("summary");
  summary.update({{"obstacle", ""}, {"warnings", json::array()}, {"program_facts", nullptr}});
  for (json& group : summary.at("findings")) {
    group["id"] = IdOf(group.at("smallest").at("failure").get<faults::Failure>());
    group["evidence"] = nullptr;
  }
  // With no finding, only a run with no verdict can have ended it early. That run was counted.
  const auto runs = summary.at("runs").get<uint64_t>();
  if (stored.at("finished") == true && stored.at("complete") == false &&
      summary.at("findings").empty() && runs > 0)
    summary.update({{"obstacle", "the last run had no verdict"}, {"runs", runs - 1}});
}

}  // namespace

std::string EncodeResult(const RunResult& result) { return Dump(result); }
RunResult DecodeResult(const std::string& bytes) { return json::parse(bytes).get<RunResult>(); }

std::string EncodeLine(const StoryLine& line) { return Dump(line); }
StoryLine DecodeLine(const std::string& bytes) { return json::parse(bytes).get<StoryLine>(); }

std::string EncodeState(const CampaignState& state) {
  json stored = state;
  stored["format"] = kCampaignFormatVersion;
  ConvertWideNumbers(stored.at("summary"), [](json& number) { number = number.dump(); });
  return Dump(stored);
}

CampaignState DecodeState(const std::string& bytes) try {
  json stored = json::parse(bytes);
  const int version = stored.at("format").get<int>();
  if (version < 1 || version > kCampaignFormatVersion) {
    throw std::invalid_argument(fmt::format(
        "it has format version {}, and this unplug reads version {}; use a newer unplug", version,
        kCampaignFormatVersion));
  }
  if (version == 1) MigrateFromVersion1(stored);
  ConvertWideNumbers(stored.at("summary"),
                     [](json& text) { text = json::parse(text.get<std::string>()); });
  auto state = stored.get<CampaignState>();
  if (!std::ranges::all_of(state.summary.findings, HasPlainKindAndId))
    throw std::invalid_argument("it is damaged: a finding is of no known kind");
  return state;
} catch (const json::exception& error) {
  throw std::invalid_argument(fmt::format("it is damaged: {}", error.what()));
}

}  // namespace unplug::fuzz
