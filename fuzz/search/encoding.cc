#include "fuzz/search/encoding.h"

#include <fmt/format.h>

#include "fuzz/search/fields.h"

namespace unplug::fuzz {

// These keys are the stored format.

void ListFields(auto& field, faults::Failure& failure) {
  field("kind", failure.kind);
  field("cause", failure.cause);
  field("message", failure.message);
  field("expected", failure.expected);
  field("seen", failure.seen);
  field("source", failure.source);
}

void ListFields(auto& field, faults::Coverage& coverage) {
  field("points", coverage.points);
  field("points_exhausted", coverage.points_exhausted);
  field("likely_plans", coverage.likely_plans);
  field("likely_plans_tried", coverage.likely_plans_tried);
  field("log10_plans", coverage.log10_plans);
}

void ListFields(auto& field, TraceEvent& event) {
  field("kind", event.kind);
  field("text", event.text);
  field("step", event.step);
  field("task", event.task);
  field("source", event.source);
  field("entry", event.entry);
  field("file", event.file);
  field("in_part", event.in_part);
}

void ListFields(auto& field, Timeline& timeline) {
  field("lines", timeline.lines);
  field("left_out", timeline.left_out);
}

void ListFields(auto& field, Tally& tally) {
  field("crash_states", tally.crash_states);
  field("most_lives", tally.most_lives);
  field("rejections", tally.rejections);
  field("held_syncs", tally.held_syncs);
  field("faults", tally.faults);
  field("lying_disk", tally.lying_disk);
  field("probes", tally.probes);
  field("operations", tally.operations);
  field("sync_sites", tally.sync_sites);
  field("branches", tally.branches);
  field("recordings", tally.recordings);
  field("judgings", tally.judgings);
  field("microseconds", tally.microseconds);
}

void ListFields(auto& field, CallAtFault& call) {
  field("entry", call.entry);
  field("call", call.call);
  field("program", call.program);
  field("operation", call.operation);
  field("file", call.file);
  field("offset", call.offset);
  field("length", call.length);
  field("fate", call.fate);
  field("rule", call.rule);
  field("stack", call.stack);
}

void ListFields(auto& field, Fix& fix) {
  field("steps", fix.steps);
  field("verified", fix.verified);
  field("detail", fix.detail);
}

void ListFields(auto& field, Confirmation& confirmation) {
  field("confirmed", confirmation.confirmed);
  field("detail", confirmation.detail);
}

void ListFields(auto& field, Finding& finding) {
  field("failure", finding.failure);
  field("seed", Wide{finding.seed});
  field("operations", finding.operations);
  field("filesystems", finding.filesystems);
  field("story", finding.story);
  field("run", finding.run);
  field("repeats", finding.repeats);
  field("states", finding.states);
  field("timeline", finding.timeline);
  field("calls", finding.calls);
  field("injected", finding.injected);
  field("promise", finding.promise);
  field("judge_output", finding.judge_output);
  field("fix", finding.fix);
  field("confirmation", finding.confirmation);
}

void ListFields(auto& field, RunResult& result) {
  field("digest", result.digest);
  field("tally", result.tally);
  field("findings", result.findings);
  field("error", result.error);
  field("doubts", result.doubts);
  field("warnings", result.warnings);
  field("recurrences", result.recurrences);
}

void ListFields(auto& field, Group& group) {
  field("id", group.id);
  field("count", group.count);
  field("run", group.run);
  field("seed", Wide{group.seed});
  field("smallest", group.smallest);
  field("shrunk", group.shrunk);
  field("settled", group.settled);
}

void ListFields(auto& field, RankedProgress& ranked) {
  field("faults", ranked.faults);
  field("profile", ranked.profile);
  field("layout", ranked.layout);
  field("shards", ranked.shards);
  field("seconds_searched", ranked.seconds_searched);
  field("doubts", ranked.doubts);
  field("shape", Wide{ranked.shape});
  field("recorded", ranked.recorded);
  field("unsynced_at_exit", ranked.unsynced_at_exit);
  field("refused", ranked.refused);
  field("aim", ranked.aim);
  field("coverage", ranked.coverage);
  field("floor_passed", ranked.floor_passed);
  field("further_runs", ranked.further_runs);
  field("further_runs_done", ranked.further_runs_done);
  field("further_crashes", ranked.further_crashes);
  field("possible_errors", ranked.possible_errors);
  field("further_coverage", ranked.further_coverage);
  field("crashes_judged", ranked.crashes_judged);
  field("crashes_left", ranked.crashes_left);
  field("runs_left", ranked.runs_left);
  field("seconds_left", ranked.seconds_left);
}

void ListFields(auto& field, Summary::Sample& sample) {
  field("seconds", sample.seconds);
  field("crash_states", sample.crash_states);
}

void ListFields(auto& field, Summary& summary) {
  field("command", summary.command);
  field("seed", Wide{summary.seed});
  field("runs", summary.runs);
  field("seconds", summary.seconds);
  field("digest", Wide{summary.digest});
  field("tally", summary.tally);
  field("findings", summary.findings);
  field("samples", summary.samples);
  field("probe_seconds", summary.probe_seconds);
  field("error", summary.error);
  field("warnings", summary.warnings);
  field("ranked", summary.ranked);
}

void ListFields(auto& field, CampaignState& state) {
  field("flags", state.flags);
  field("finished", state.finished);
  field("complete", state.complete);
  field("summary", state.summary);
}

namespace {

using nlohmann::json;

// Messages can quote damaged bytes.
std::string DumpLine(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

// Both become parts of a file's name.
bool HasPlainKindAndId(const Group& group) {
  return (group.smallest.failure.kind + group.id)
             .find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

// Gives the object those fields of a default T that it lacks.
template <typename T>
void AddMissingFields(json& object) {
  json whole = FieldWriter::ToJson(T());
  whole.update(object);
  object = std::move(whole);
}

// Version 1 had shorter ids and fewer fields, kept a timeline beside its finding, and did not store
// the lack of a verdict.
void MigrateFromVersion1(json& stored) {
  json& summary = stored.at("summary");
  summary.update({{"error", ""}, {"warnings", json::array()}, {"ranked", nullptr}});
  AddMissingFields<Tally>(summary.at("tally"));
  for (json& group : summary.at("findings")) {
    group["id"] = IdOf(FieldReader::FromJson<faults::Failure>(group.at("smallest").at("failure")));
    AddMissingFields<Finding>(group.at("smallest"));
    json& shrunk = group.at("shrunk");
    if (!shrunk.is_null()) AddMissingFields<Finding>(shrunk);
    if (!group.at("timeline").at("lines").empty())
      (shrunk.is_null() ? group.at("smallest") : shrunk)["timeline"] = group.at("timeline");
  }
  // With no finding, only a run with no verdict can have ended it early. That run was counted.
  const auto runs = summary.at("runs").get<uint64_t>();
  if (stored.at("finished") == true && stored.at("complete") == false &&
      summary.at("findings").empty() && runs > 0)
    summary.update({{"error", "the last run had no verdict"}, {"runs", runs - 1}});
}

}  // namespace

std::string EncodeResult(const RunResult& result) { return ToCbor(result); }

RunResult DecodeResult(const std::string& bytes) { return FromCbor<RunResult>(bytes); }

std::string EncodeEvent(const TraceEvent& line) { return DumpLine(FieldWriter::ToJson(line)); }

TraceEvent DecodeEvent(const std::string& bytes) {
  return FieldReader::FromJson<TraceEvent>(json::parse(bytes));
}

std::string EncodeState(const CampaignState& state) {
  json stored = FieldWriter::ToJson(state);
  stored["format"] = kCampaignFormatVersion;
  return DumpLine(stored);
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
  auto state = FieldReader::FromJson<CampaignState>(stored);
  if (!std::ranges::all_of(state.summary.findings, HasPlainKindAndId))
    throw std::invalid_argument("it is damaged: a finding is of no known kind");
  return state;
} catch (const json::exception& error) {
  throw std::invalid_argument(fmt::format("it is damaged: {}", error.what()));
}

}  // namespace unplug::fuzz
