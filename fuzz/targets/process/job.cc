#include "fuzz/targets/process/job.h"

#include <fmt/core.h>

#include <cstring>

#include "fuzz/case/text.h"
#include "fuzz/search/fields.h"

namespace unplug::fuzz {
namespace {

constexpr std::array<std::string_view, 5> kWordsForError = {"error", "Error", "ERROR", "fatal",
                                                            "FATAL"};

struct JobRequest {
  Layout layout{};
  Job job;
};

std::string_view Trimmed(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

}  // namespace
std::string_view TellingLine(std::string_view text) {
  text = Trimmed(text);
  size_t at = std::string_view::npos;
  for (const std::string_view word : kWordsForError) {
    if (const size_t found = text.rfind(word);
        found != std::string_view::npos && found + 1 > at + 1)
      at = found;
  }
  text = text.substr(0, text.find('\n', at));
  return text.substr(text.rfind('\n') + 1);
}

std::string_view FirstErrorLine(std::string_view text) {
  size_t at = std::string_view::npos;
  for (const std::string_view word : kWordsForError) at = std::min(at, text.find(word));
  return TellingLine(text.substr(0, text.find('\n', at)));
}

std::string Describe(const JobResult& result, Seconds timeout) {
  if (result.timed_out)
    return fmt::format("{} within {:g} s",
                       result.stage == JobResult::Stage::kServer ? "was not ready, or did not stop,"
                                                                 : "did not end",
                       timeout.count());
  constexpr size_t kMaxBytes = 200;
  const std::string_view said =
      Trimmed(Trimmed(result.errors).empty() ? result.output : result.errors);
  const std::string_view line = TellingLine(said);
  return faults::DescribeStatus(result.status) +
         (line.empty() ? "" : ": " + Printable(line, kMaxBytes));
}

std::string LastLines(std::string_view text) {
  constexpr int kLines = 10;
  constexpr size_t kMaxBytes = 300;
  std::string lines;
  text = Trimmed(text);
  for (int count = 0; count < kLines && !text.empty(); ++count) {
    const size_t start = text.rfind('\n') + 1;
    lines.insert(0, "\n  | " + Printable(text.substr(start), kMaxBytes));
    text = Trimmed(text.substr(0, start));
  }
  return lines;
}

std::string NameStage(const JobResult& result, std::string_view command) {
  return std::string(std::array<std::string_view, 3>{command, "--recover", "the server"}.at(
      static_cast<size_t>(result.stage)));
}

void ListFields(auto& field, faults::Look& look) {
  field("path", look.path);
  field("kind", look.kind);
  field("from", look.from);
  field("to", look.to);
}

void ListFields(auto& field, JobServer& server) {
  field("start", server.start);
  field("ready", server.ready);
  field("time_to_start", server.time_to_start);
  field("stop_signal", server.stop_signal);
}

void ListFields(auto& field, JobRequest& request) {
  field("layout", request.layout);
  field("program", request.job.command.program);
  field("arguments", request.job.command.arguments);
  field("environment", request.job.command.environment);
  field("timeout", request.job.timeout);
  field("acks", request.job.acks);
  field("input", request.job.input);
  field("takes_turns", request.job.takes_turns);
  field("keeps_all", request.job.keeps_all);
  field("recover", request.job.recover);
  field("server", request.job.server);
  field("remembers_pid", request.job.remembers_pid);
  field("may_start_warm", request.job.may_start_warm);
  field("notes_looks", request.job.notes_looks);
}

void ListFields(auto& field, JobResult& result) {
  field("status", result.status);
  field("timed_out", result.timed_out);
  field("time", result.time);
  field("output_hash", result.output_hash);
  field("output", result.output);
  field("errors", result.errors);
  field("problem", result.problem);
  field("stage", result.stage);
  field("is_warm", result.is_warm);
  field("why_cold", result.why_cold);
  field("is_traced", result.is_traced);
  field("looks", result.looks);
  field("gap_in_looks", result.gap_in_looks);
}

std::string EncodeJob(Layout layout, const Job& job) { return ToCbor(JobRequest{layout, job}); }

std::pair<Layout, Job> DecodeJob(std::string_view bytes) {
  auto request = FromCbor<JobRequest>(bytes);
  return {request.layout, std::move(request.job)};
}

std::string EncodeJobResult(const JobResult& result) { return ToCbor(result); }

JobResult DecodeJobResult(std::string_view bytes) { return FromCbor<JobResult>(bytes); }

}  // namespace unplug::fuzz
