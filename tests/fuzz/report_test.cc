#include "fuzz/report/report.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "fuzz/report/markup.h"
#include "fuzz/report/phrases.h"
#include "fuzz/search/encoding.h"

namespace unplug::fuzz {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

RunResult Failing(const std::string& cause, uint64_t seed, size_t operations) {
  return {.digest = seed,
          .tally = {.crash_states = 1},
          .findings = {Finding{{"lost", cause, "message"}, seed, operations}}};
}

TEST(Grouping, OneCauseAppearsOnceWithItsCountItsFirstSeedAndItsSmallestCase) {
  Summary summary;
  for (const auto& [run, operations] : {std::pair{1, 9}, {2, 4}, {3, 4}, {4, 7}})
    summary.Add(run, run, Failing(fmt::format("file.cc:{}: assertion", run), run, operations));
  summary.Add(5, 5, Failing("another cause", 5, 1));
  ASSERT_EQ(summary.findings.size(), 2);
  const Group& group = summary.findings[0];
  EXPECT_EQ(group.count, 4);
  EXPECT_EQ(group.seed, 1);
  EXPECT_EQ(group.smallest.seed, 2);
}

TEST(Report, ALongCampaignKeepsFewSamples) {
  Summary summary;
  for (uint64_t run = 0; run < 100'000; ++run) {
    summary.seconds += 0.3;
    summary.Add(run, run, {.tally = {.crash_states = 10}});
  }
  EXPECT_THAT(summary.samples.size(), ::testing::AllOf(::testing::Gt(100), ::testing::Lt(500)));
  EXPECT_LT(summary.samples.front().seconds, summary.seconds / 50);
}

TEST(Report, TenThousandDifferentFindingsFitInFiveMegabytes) {
  Report summary;
  const std::string long_text(300, '"');
  for (int i = 0; i < 10'000; ++i) {
    Group& group = summary.findings.emplace_back();
    group.id = fmt::format("lost-{:04x}", i);
    group.smallest.failure.message = long_text;
    if (i < 20)
      group.smallest.timeline.lines.assign(
          400, {TraceEvent::Kind::kChange, long_text, 1, "task", "", 1, "file"});
  }
  const std::string html = HtmlReport(summary);
  EXPECT_LT(html.size(), kMaxHtmlBytes);
  EXPECT_THAT(html, HasSubstr("10,000 findings."));
  EXPECT_THAT(html, HasSubstr("more are in summary.json"));
  EXPECT_LT(MarkdownReport(summary).size(), 1'000'000);
}

TEST(Report, HostileTextStaysText) {
  const std::string hostile = "<x>&\"'\n```\n\x1b[2J\xff\xc2\x9b\xef\xbf\xbe é";
  EXPECT_EQ(Markup(hostile).str(),
            "&lt;x&gt;&amp;&quot;&#39;\n```\n\\x1b[2J\\xff\\xc2\\x9b\\xef\\xbf\\xbe é");

  EXPECT_EQ(Markup::Of("<b>{}{}</b>", "<i>", Markup::Of("<br>")).str(), "<b>&lt;i&gt;<br></b>");
  Report summary{.invocation = hostile,
                 .build = hostile,
                 .links = {{hostile, {hostile, {{"sql", hostile}}, hostile}}}};
  summary.tally.probes[hostile] = 0;
  Group& group = summary.findings.emplace_back(Group{.id = hostile});
  group.smallest = {
      {hostile, hostile, hostile, hostile, hostile, hostile}, 1, 1, {hostile}, {hostile}};
  for (int kind = 0; kind <= static_cast<int>(TraceEvent::Kind::kFailure); ++kind)
    group.smallest.timeline.lines.push_back(
        {static_cast<TraceEvent::Kind>(kind), hostile, 1, hostile, hostile, 1, hostile});
  for (const std::string& markup : {HtmlReport(summary), JunitReport(summary)})
    EXPECT_THAT(markup, Not(HasSubstr("<x>")));
  for (const std::string& text : {HtmlReport(summary), JunitReport(summary),
                                  MarkdownReport(summary), FormatSummary(summary, false)})
    EXPECT_EQ(text.find_first_of("\x1b\xff"), std::string::npos);
  EXPECT_THAT(MarkdownReport(summary), ::testing::EndsWith("\n````\n"));
}

TEST(CampaignState, AKindCannotLeadOutOfTheDirectory) {
  CampaignState state;
  state.summary.findings.emplace_back().smallest.failure.kind = "../../x";
  EXPECT_THROW(DecodeState(EncodeState(state)), std::invalid_argument);
}

}  // namespace
}  // namespace unplug::fuzz
