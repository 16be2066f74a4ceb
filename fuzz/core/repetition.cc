// Whether a simulated run repeats itself, and where it first does not.
#include <fmt/core.h>

#include <algorithm>

#include "fuzz/core/case_file.h"
#include "fuzz/core/runner.h"

namespace unplug::fuzz {
namespace {

constexpr uint64_t kTrustedRepeatOdds = 50;
constexpr uint64_t kRepeatOdds = 10;
constexpr int kMaxComparisons = 3;

struct Performance {
  RunResult result;
  std::vector<StoryLine> lines;
};

Performance Watched(const SimulatedTarget& target, const Run& run, faults::FiberPool& fibers) {
  Performance performance;
  const auto note = [&](const StoryLine& line) { performance.lines.push_back(line); };
  performance.result = Perform(target, run, fibers, {.narrator = note, .hears_all = true});
  return performance;
}

faults::Failure Difference(const Performance& first, const Performance& second) {
  const auto same = [](const StoryLine& one, const StoryLine& other) {
    return std::tie(one.step, one.task, one.text, one.content) ==
           std::tie(other.step, other.task, other.text, other.content);
  };
  const auto [one, other] = std::ranges::mismatch(first.lines, second.lines, same);
  const auto words = [](const Performance& performance, auto line) {
    if (line == performance.lines.end()) return std::string("the end");
    return fmt::format("step {}, {}: {}", line->step, line->task, line->text);
  };
  faults::Failure failure{"nondeterminism", "digest",
                          "the same run took other turns the second time, with the same story"};
  if (one == first.lines.end() && other == second.lines.end()) return failure;
  const StoryLine& line = one == first.lines.end() ? *other : *one;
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

RunResult SimulatedTarget::Perform(const Run& run, faults::FiberPool& fibers,
                                   const Audience& audience) const {
  RunResult result = fuzz::Perform(*this, run, fibers, audience);
  const bool first = !std::exchange(has_performed_, true);
  const bool repeats = is_trusted() ? !result.finding && run.seed % kTrustedRepeatOdds == 0
                                    : first || result.finding || run.seed % kRepeatOdds == 0;
  if (!repeats) return result;
  RunResult second = fuzz::Perform(*this, run, fibers);
  if (second.digest == result.digest) return result;

  // Libraries set themselves up at their first use, so only the later performances must agree.
  Performance later = Watched(*this, run, fibers);
  Performance again;
  for (int count = 0; count < kMaxComparisons; ++count) {
    again = Watched(*this, run, fibers);
    if (again.result.digest != later.result.digest) break;
  }
  const bool settled = again.result.digest == later.result.digest;
  const std::optional<Finding>& once = result.finding ? result.finding : second.finding;
  if (settled && !is_trusted() && (later.result.finding || !once)) return std::move(later.result);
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
  result.finding = Finding{.failure = std::move(failure),
                           .seed = run.seed,
                           .operations = run.operation_count(),
                           .run = FormatCase({run}, OperationNames())};
  return result;
}

}  // namespace unplug::fuzz
