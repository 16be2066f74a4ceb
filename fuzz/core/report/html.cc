#include <fmt/format.h>

#include <algorithm>

#include "fuzz/core/report/assets.h"
#include "fuzz/core/report/drawings.h"
#include "fuzz/core/report/report.h"
#include "fuzz/core/report/words.h"
#include "fuzz/core/target.h"

namespace unplug::fuzz {
namespace {

// Findings get their timelines up to the first size, and a row each up to the second.
constexpr size_t kBytesForDetails = 2'500'000;
constexpr size_t kBytesForRows = kMaxHtmlBytes - 300'000;
constexpr size_t kMaxTextBytes = 2000;
constexpr size_t kMaxNameBytes = 80;

std::string Header(const Summary& summary) {
  constexpr std::array kClasses = {"passed", "failed", "undecided"};
  const size_t probes = summary.tally.probes.size();
  std::string figures;
  const auto figure = [&](const std::string& value, std::string_view name) {
    figures += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  figure(Grouped(summary.tally.crash_states), "crash states judged");
  const std::optional<ProgramFacts>& program = summary.program_facts;
  if (!program) figure(Grouped(summary.runs), "runs");
  figure(Duration(summary.seconds), "time");
  if (!program) figure(fmt::format("{} of {}", ProbesHit(summary), probes), "probes hit");
  if (program && program->coverage) figure(program->exhaustive() ? "yes" : "no", "exhaustive");
  if (const std::optional<Summary::Shards>& shards = summary.shards)
    figure(fmt::format("{} of {}", shards->count - shards->missing.size(), shards->count),
           "shards");
  const std::string limits = DescribeLimits(summary);
  return fmt::format(
      R"(<header class="{}"><h1>{}</h1><p><code>{}</code></p></header><dl class="figures">{}</dl>{})",
      kClasses.at(static_cast<size_t>(summary.outcome())),
      Markup(summary.Headline(), kMaxTextBytes),
      Markup(program ? program->invocation
                     : fmt::format("unplug fuzz --seed {:#x}{}{}{}", summary.seed, summary.flags,
                                   summary.target.empty() ? "" : "  # ", summary.target),
             kMaxTextBytes),
      figures,
      limits.empty() ? ""
                     : "<pre class=\"limits\">" + Markup(limits, 8 * kMaxTextBytes) + "</pre>");
}

std::string Facts(const Group& group) {
  const Finding& finding = group.shown();
  std::vector<std::string> facts;
  if (!group.evidence)
    facts.push_back(fmt::format("The case has {}.", Counted(finding.operations, "operation")));
  if (!finding.filesystems.empty())
    facts.push_back(fmt::format("Possible on {}.", fmt::join(finding.filesystems, ", ")));
  if (!finding.failure.source.empty() && !group.evidence)
    facts.push_back(fmt::format("The check fails at {}.", finding.failure.source));
  return Markup(fmt::format("{}", fmt::join(facts, " ")), kMaxTextBytes);
}

std::string Details(const Summary& summary, const Group& group, bool open) {
  const Finding& finding = group.shown();
  std::string story = DrawTimeline(group.timeline);
  for (const auto& [label, words] :
       group.evidence ? DescribeEvidence(*group.evidence) : LabelledWords())
    story += fmt::format("<p><b>{}:</b> {}</p>", label, Markup(words, kMaxTextBytes));
  if (story.empty() || finding.failure.kind == "sanitizer" || group.evidence)
    story += fmt::format("<pre>{}</pre>", Markup(fmt::format("{}", fmt::join(finding.story, "\n")),
                                                 8 * kMaxTextBytes));
  if (group.evidence && !group.evidence->judge_output.empty())
    story += fmt::format("<h3>What the judge printed</h3><pre>{}</pre>",
                         Markup(group.evidence->judge_output, 8 * kMaxTextBytes));
  return fmt::format(
      R"(<details class="finding{}" id="{}"{}><summary><b>{}</b><span class="tag">{}</span>{}<span class="message">{}</span></summary>)"
      R"(<div class="sides"><div><h3>Expected</h3><p class="expected">{}</p></div><div><h3>Seen</h3><p class="seen">{}</p></div></div>)"
      R"(<div class="command"><code>{}</code><button type="button">Copy</button></div><p class="aside">{}</p>{}</details>)",
      group.accepted ? " accepted" : "", Markup(group.id, kMaxNameBytes), open ? " open" : "",
      Markup(group.id, kMaxNameBytes), Counted(group.count, UnitOf(group)),
      group.accepted ? R"(<span class="tag">accepted</span>)" : "",
      Markup(finding.failure.message, kMaxTextBytes), Markup(finding.expected(), kMaxTextBytes),
      Markup(finding.seen(), kMaxTextBytes),
      Markup(summary.ReplayCommand(group), 8 * kMaxTextBytes), Facts(group), story);
}

std::string Findings(const Summary& summary) {
  std::string html;
  std::string rows;
  size_t left_out = 0;
  for (const bool accepted : {false, true}) {
    for (const Group& group : summary.findings) {
      if (group.accepted != accepted) continue;
      if (html.size() < kBytesForDetails) {
        html += Details(summary, group, html.empty() && !accepted);
      } else if (html.size() + rows.size() < kBytesForRows) {
        rows +=
            fmt::format("<li><b>{}</b> ×{} {}</li>", Markup(group.id, kMaxNameBytes),
                        Grouped(group.count), Markup(group.shown().failure.message, kMaxNameBytes));
      } else {
        ++left_out;
      }
    }
  }
  if (!rows.empty())
    html += R"(<details class="finding"><summary>Further findings, in brief</summary><ul>)" + rows +
            "</ul></details>";
  if (left_out > 0)
    html += fmt::format("<p>{} more are in summary.json alone.</p>", Grouped(left_out));
  return html.empty() ? html : "<section><h2>Findings</h2>" + html + "</section>";
}

std::string Plots(const Summary& summary) {
  Series states;
  for (const Summary::Sample& sample : summary.samples)
    states.emplace_back(sample.seconds, sample.crash_states);
  states.emplace_back(summary.seconds, summary.tally.crash_states);
  Series probes;
  for (const auto& [name, seconds] : summary.probe_seconds) probes.emplace_back(seconds, 0);
  std::ranges::sort(probes);
  for (size_t i = 0; i < probes.size(); ++i) probes[i].second = i + 1;
  std::string html = DrawPlot("Crash states", states, summary.seconds, summary.tally.crash_states);
  if (summary.program_facts) return html;
  return html + DrawPlot("Probes hit", probes, summary.seconds, summary.tally.probes.size());
}

std::string List(std::string_view title, const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items)
    html += fmt::format("<li>{}</li>", Markup(item, kMaxTextBytes));
  return items.empty() ? "" : fmt::format("<div><h3>{}</h3><ul>{}</ul></div>", title, html);
}

std::string Recorded(const Summary& summary) {
  if (!summary.program_facts) return "";
  const ProgramFacts& facts = *summary.program_facts;
  std::vector<std::string> figures;
  if (!facts.recorded.empty()) figures.push_back(facts.recorded);

  if (facts.branches) figures.push_back(DescribeBranches(*facts.branches));
  return fmt::format(R"(<section><h2>The recording</h2><div class="panels">{}{}</div></section>)",
                     List("Recorded and searched", figures),
                     List("Unsynced at the exit", facts.unsynced_at_exit));
}

std::string Search(const Summary& summary) {
  const Tally& tally = summary.tally;
  Bars fault_bars;
  for (const std::string_view name : faults::kFaultNames)
    fault_bars.emplace_back(name, CountOf(tally.faults, name));
  Bars lies;
  for (size_t i = 0; i < kVerdictNames.size(); ++i)
    lies.emplace_back(kVerdictMeanings.at(i), CountOf(tally.lying_disk, kVerdictNames.at(i)));
  std::string missed;
  for (const std::string& probe : summary.ProbesNeverHit())
    missed += fmt::format("<li>{}</li>", Markup(probe, kMaxNameBytes));
  missed = missed.empty() ? R"(<p class="aside">None: every rare path was reached.</p>)"
                          : R"(<ul class="probes">)" + missed + "</ul>";
  return fmt::format(
      R"(<section><h2>The search</h2><div class="panels">{}<div><h3>Faults that took effect</h3>{}</div>)"
      R"(<div><h3>Lying disk</h3><p class="aside">No engine can keep what the disk threw away, so losing data is no finding here. States that</p>{})"
      R"({}</div></div></section>)",
      Plots(summary), DrawBars(fault_bars), DrawBars(lies),
      summary.program_facts ? "" : "<h3>Probes never hit</h3>" + missed);
}

}  // namespace

std::string HtmlReport(const Summary& summary) {
  return fmt::format(
      R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>unplug: {}</title>
<style>{}</style>
<main>{}{}{}<footer>digest {:016x}</footer></main>
<script>{}</script>
</html>
)",
      Markup(summary.Headline(), kMaxNameBytes), ReportStyle(), Header(summary), Findings(summary),
      Recorded(summary) + Search(summary), summary.digest, ReportScript());
}

}  // namespace unplug::fuzz
