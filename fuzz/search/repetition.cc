// Whether a simulated run repeats itself, and where it first does not.
#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/case_file.h"
#include "fuzz/search/runner.h"

namespace unplug::fuzz {
namespace {

constexpr uint64_t kTrustedRepeatOdds = 50;
constexpr uint64_t kRepeatOdds = 10;
constexpr int kMaxComparisons = 3;

struct TracedRun {
  RunResult result;
  std::vector<TraceEvent> lines;
};

TracedRun PerformTraced(const Target& target, const Run& run, RunContext& context) {
  TracedRun traced;
  const auto note = [&](const TraceEvent& line) { traced.lines.push_back(line); };
  traced.result =
      PerformOnce(target, run, context, {.observer = {.trace = note, .traces_all = true}});
  return traced;
}

faults::Failure Difference(const TracedRun& first, const TracedRun& second) {
  const auto same = [](const TraceEvent& one, const TraceEvent& other) {
    return std::tie(one.step, one.task, one.text, one.content) ==
           std::tie(other.step, other.task, other.text, other.content);
  };
  const auto [one, other] = std::ranges::mismatch(first.lines, second.lines, same);
  const auto words = [](const TracedRun& traced, auto line) {
    if (line == traced.lines.end()) return std::string("the end");
    return fmt::format("step {}, {}: {}", line->step, line->task, line->text);
  };
  faults::Failure failure{"nondeterminism", "digest",
                          "the same run took other turns the second time, with the same story"};
  if (one == first.lines.end() && other == second.lines.end()) return failure;
  const TraceEvent& line = one == first.lines.end() ? *other : *one;
  failure.expected = words(first, one);
  failure.seen = words(second, other);
  if (failure.seen == failure.expected) failure.seen += ", with other bytes";
  failure.source = line.source;
  failure.message = fmt::format(
      "the same run went two ways, first at step {}; look for the real clock, random numbers, "
      "addresses, or a global that outlives a run",
      line.step);
  return failure;
}

}  // namespace

RunResult Perform(const Target& target, const Run& run, RunContext& context,
                  const RunOptions& options) {
  const TargetInfo& info = target.info();
  RunResult result = PerformOnce(target, run, context, options);
  const bool first = !std::exchange(context.has_performed, true);
  const bool repeats = info.is_trusted ? !result.finding() && run.seed % kTrustedRepeatOdds == 0
                                       : first || result.finding() || run.seed % kRepeatOdds == 0;
  if (!repeats || !info.is_simulated || !result.error.empty() || options.advice.is_wanted())
    return result;
  const RunResult second = PerformOnce(target, run, context);
  if (second.digest == result.digest) return result;

  // Libraries set themselves up at their first use, so only the later performances must agree.
  TracedRun later = PerformTraced(target, run, context);
  TracedRun again;
  for (int count = 0; count < kMaxComparisons; ++count) {
    again = PerformTraced(target, run, context);
    if (again.result.digest != later.result.digest) break;
  }
  const bool settled = again.result.digest == later.result.digest;
  const Finding* once = result.finding() ? result.finding() : second.finding();
  if (settled && !info.is_trusted && (later.result.finding() || !once))
    return std::move(later.result);
  faults::Failure failure = Difference(later, again);
  if (settled && once) {
    failure = {"nondeterminism",
               "digest",
               fmt::format("the run failed once, and not when it was repeated; look for a global "
                           "that outlives a run. The failure was {}: {}",
                           once->failure.kind, once->failure.message),
               "",
               "",
               once->failure.source};
  }
  result.findings = {Finding{.failure = std::move(failure),
                             .seed = run.seed,
                             .operations = run.operation_count(),
                             .run = FormatCase({run}, info.operations)}};
  return result;
}

}  // namespace unplug::fuzz
