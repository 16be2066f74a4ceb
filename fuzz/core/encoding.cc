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
}  // namespace unplug::faults

namespace unplug::fuzz {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoryLine, kind, text, step, task, source, entry, file, in_part)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline, lines, left_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tally, crash_states, faults, lying_disk, probes,
                                                operations, sync_sites, branches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, failure, seed, operations, filesystems,
                                                story, run, repeats, timeline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunResult, digest, tally, finding, obstacle,
                                                warnings)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Group, id, count, run, seed, smallest, shrunk, timeline, settled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary::Sample, seconds, crash_states)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, command, seed, runs, seconds, digest, tally, findings,
                                   samples, probe_seconds)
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

// A kind becomes a part of a file's name.
bool HasPlainKind(const Group& group) {
  const std::string& kind = group.smallest.failure.kind;
  return kind.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string::npos;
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
  if (const int version = stored.at("format").get<int>(); version != kCampaignFormatVersion) {
    throw std::invalid_argument(fmt::format(
        "it has format version {}, and this unplug reads version {}; use a newer unplug", version,
        kCampaignFormatVersion));
  }
  ConvertWideNumbers(stored.at("summary"),
                     [](json& text) { text = json::parse(text.get<std::string>()); });
  auto state = stored.get<CampaignState>();
  if (!std::ranges::all_of(state.summary.findings, HasPlainKind))
    throw std::invalid_argument("it is damaged: a finding is of no known kind");
  return state;
} catch (const json::exception& error) {
  throw std::invalid_argument(fmt::format("it is damaged: {}", error.what()));
}

}  // namespace unplug::fuzz
