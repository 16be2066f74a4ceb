#include "fuzz/targets/postgres/write_up.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "faults/explorer.h"
#include "fuzz/core/report/words.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Sequence;
using Kind = StoryLine::Kind;

constexpr size_t kMaxLinesInTimeline = 400;
constexpr size_t kHarmsInStory = 8;
constexpr size_t kBytesOfStatement = 120;

std::string Opening(const Statement& statement) {
  std::string_view sql = statement.sql;
  if (sql.starts_with("--")) sql.remove_prefix(sql.find('\n') + 1);
  return OneLine(sql.substr(0, sql.find('\n')), kBytesOfStatement);
}

Run RunUpTo(const Trouble& trouble, const Course& course, Sequence point, bool crashed) {
  Run run = trouble.run;
  run.lives.resize(trouble.life + 1);
  for (Life& life : run.lives) {
    life.schedule = {};
    std::erase_if(life.injections, [](const faults::Injection& one) {
      return one.mishap != faults::Mishap::kDropped;
    });
  }
  Life& life = run.lives.back();
  if (crashed) life.aim = faults::SiteNear(*trouble.chain.back().journal, point);
  if (!crashed) life.crash_points = life.states_per_point = 0;
  if (trouble.injection) {
    life.injections.push_back(*trouble.injection);
    return run;
  }
  const auto& begun = course.minutes.operations_begun;
  for (size_t client = 0; client < begun.size() && point > course.ready_at; ++client) {
    // The set-up depends on them all, so each client keeps at least its first.
    const size_t kept = std::ranges::upper_bound(begun[client], point) - begun[client].begin();
    life.clients[client].resize(std::min(life.clients[client].size(), std::max<size_t>(kept, 1)));
  }
  return run;
}

std::string ScriptOf(const Trouble& trouble, const Course& course, Sequence point) {
  const Ground& ground = trouble.ground;
  const ServerSettings settings =
      SettingsFor(trouble.run.knobs, ground.installation, ground.of_user);
  return fmt::format(
      "-- For PostgreSQL {}, {}{}.\n{}{}", ground.installation.version,
      settings.empty() ? "with its default settings"
                       : OneLine(fmt::format("with {}", fmt::join(settings, ", "))),
      ground.settings.contains(kInitSetting) ? ", after the script of --pg-init" : "",
      trouble.earlier_script, course.minutes.Script(point));
}

std::optional<std::string> DescribeStrike(const faults::Recording& recording) {
  const std::optional<faults::Strike>& strike = recording.strike;
  if (!strike) return std::nullopt;
  const int error = ErrorOf(strike->mishap);
  return fmt::format(
      "at #{}, {} of {} {}", strike->next_entry, strike->origin.call, OneLine(strike->origin.file),
      error == 0 ? "is short" : fmt::format("fails with {}", strerrorname_np(error)));
}

Timeline TimelineOf(const Course& course, Sequence point, const std::vector<StoryLine>& crash,
                    const faults::Failure& failure) {
  const faults::Journal& journal = course.recording.journal;
  std::vector<StoryLine> lines;
  for (const Statement& statement : course.minutes.statements) {
    if (statement.sent_at <= point)
      lines.push_back(
          {Kind::kAction,
           Opening(statement) + (statement.error.empty() ? "" : "  -- got " + statement.error),
           statement.sent_at, statement.client});
  }
  for (Sequence at = journal.start().next_sequence(); at < point; ++at) {
    StoryLine& line = lines.emplace_back(LineFor(journal.At(at), course.recording.end));
    line.step = at;
    line.task = "postgres";
  }
  // A statement comes before the entry that was next when it was sent.
  std::multimap<uint64_t, const StoryLine*> in_order;
  for (const StoryLine& line : lines) in_order.emplace(line.step, &line);

  Timeline timeline{{{Kind::kChapter, "the last life"}}};
  size_t left = lines.size();
  for (const auto& [step, line] : in_order) {
    const bool harmed =
        line->entry && std::ranges::count(crash, line->entry, &StoryLine::entry) > 0;
    if (harmed || left <= kMaxLinesInTimeline) timeline.lines.push_back(*line);
    --left;
  }
  timeline.left_out = lines.size() + 1 - timeline.lines.size();
  for (const StoryLine& line : crash) timeline.lines.emplace_back(line).step = point;
  timeline.lines.push_back(
      {Kind::kFailure, fmt::format("{}: {}", failure.kind, failure.message), point, "unplug"});
  return timeline;
}

}  // namespace

std::string CrashRemark(const faults::CrashPlan& plan) {
  return plan.kind == faults::CrashPlan::Kind::kPowerLoss ? "-- Here the power fails.\n"
                                                          : "-- Here the server is killed.\n";
}

Finding WriteUp(const Trouble& trouble, const Course& course, const faults::Failure& failure,
                const SavedState& state) {
  const bool crashed = state.expectation.has_value();
  const Sequence point =
      crashed ? trouble.chain.back().point : course.recording.journal.next_sequence();
  Case saved{RunUpTo(trouble, course, point, crashed), trouble.ground.settings};
  Finding finding{failure, trouble.run.seed, saved.run.operation_count(),
                  trouble.possible_on.filesystems};

  std::vector<StoryLine> crash;
  const auto tell_strike = [&] {
    if (const std::optional<std::string> strike = DescribeStrike(course.recording))
      finding.story.push_back(*strike);
  };
  for (size_t index = 0; index < trouble.chain.size(); ++index) {
    if (trouble.chain[index].life == trouble.life) tell_strike();
    crash = DescribeCrash(trouble.chain, index, *trouble.run.profile);
    for (size_t line = 0; line < std::min(crash.size(), kHarmsInStory + 1); ++line)
      finding.story.push_back(FormatLine(crash[line]));
    if (crash.size() > kHarmsInStory + 1)
      finding.story.push_back(fmt::format("  and {} more", crash.size() - kHarmsInStory - 1));
  }
  if (!crashed) {
    crash.clear();
    tell_strike();
  }
  if (const std::optional<size_t> index = course.minutes.failed_statement) {
    const Statement& statement = course.minutes.statements[*index];
    finding.story.push_back(fmt::format("{} sends {}", statement.client, Opening(statement)));
  }
  finding.story.insert(finding.story.end(), trouble.possible_on.story.begin(),
                       trouble.possible_on.story.end());
  finding.timeline = TimelineOf(course, point, crash, failure);

  SaveWords(finding, finding.timeline, saved);
  saved.settings[kScriptSetting] =
      ScriptOf(trouble, course, point) + (crashed ? CrashRemark(trouble.chain.back().plan) : "");
  state.Save(trouble.ground.scratch.path(), saved);
  finding.run = FormatCase(saved, {kOperationNames.begin(), kOperationNames.end()});
  return finding;
}

}  // namespace unplug::fuzz::postgres
