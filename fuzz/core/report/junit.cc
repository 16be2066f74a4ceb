#include <fmt/format.h>

#include <algorithm>

#include "fuzz/core/report/report.h"
#include "fuzz/core/report/words.h"

namespace unplug::fuzz {
namespace {

std::string TestCase(std::string_view name, double seconds, const std::string& inside) {
  return fmt::format(
      "    <testcase classname=\"unplug\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
      Markup(name), seconds, inside);
}

}  // namespace

std::string JunitReport(const Summary& summary) {
  const bool no_verdict = summary.outcome() == Summary::Outcome::kNoVerdict;
  const std::string headline = Markup(summary.Headline());
  std::string cases = TestCase(
      "search", summary.seconds,
      fmt::format("{}<system-out>{} runs, {} crash states, seed {:#x}. {}\n{}</system-out>",
                  no_verdict ? fmt::format("<error message=\"{}\"/>", headline) : "", summary.runs,
                  summary.tally.crash_states, summary.seed, headline,
                  Markup(DescribeLimits(summary))));
  for (const Group& group : summary.findings) {
    const faults::Failure& failure = group.shown().failure;
    cases += TestCase(
        group.id, 0,
        group.accepted
            ? fmt::format("<skipped message=\"accepted: {}\"/>", Markup(failure.message))
            : fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", Markup(failure.kind),
                          Markup(failure.message), Markup(DescribeGroup(summary, group))));
  }
  const auto accepted = std::ranges::count(summary.findings, true, &Group::accepted);
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
                  summary.findings.size() + 1, std::ssize(summary.findings) - accepted,
                  no_verdict ? 1 : 0, accepted, summary.seconds);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"unplug\" "
      "{0}>\n{1}"
      "  </testsuite>\n</testsuites>\n",
      counts, cases);
}

}  // namespace unplug::fuzz
