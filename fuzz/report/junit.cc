#include "fuzz/report/markup.h"
#include "fuzz/report/phrases.h"
#include "fuzz/report/report.h"

namespace unplug::fuzz {
namespace {

Markup TestCase(std::string_view name, double seconds, const Markup& inside) {
  return Markup::Of(
      "    <testcase classname=\"unplug\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", name,
      seconds, inside);
}

}  // namespace

std::string JunitReport(const Report& report) {
  const bool no_verdict = OutcomeOf(report) == Outcome::kNoVerdict;
  const std::string headline = Headline(report);
  Markup cases =
      TestCase("search", report.seconds,
               Markup::Of("{}<system-out>{} runs, {} crash states, seed {:#x}. {}\n{}</system-out>",
                          no_verdict ? Markup::Of("<error message=\"{}\"/>", headline) : Markup(),
                          report.runs, report.tally.crash_states, report.seed, headline,
                          DescribeLimits(report)));
  size_t accepted = 0;
  for (const Group& group : report.findings) {
    const faults::Failure& failure = group.shown().failure;
    accepted += report.IsAccepted(group) ? 1 : 0;
    cases +=
        TestCase(group.id, 0,
                 report.IsAccepted(group)
                     ? Markup::Of("<skipped message=\"accepted: {}\"/>", failure.message)
                     : Markup::Of(R"(<failure type="{}" message="{}">{}</failure>)", failure.kind,
                                  failure.message, DescribeGroup(report, group)));
  }
  const Markup counts =
      Markup::Of(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
                 report.findings.size() + 1, report.findings.size() - accepted, no_verdict ? 1 : 0,
                 accepted, report.seconds);
  return Markup::Of(
             "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite "
             "name=\"unplug\" "
             "{0}>\n{1}  </testsuite>\n</testsuites>\n",
             counts, cases)
      .str();
}

}  // namespace unplug::fuzz
