#include "fuzz/targets/postgres/cluster_checker.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/postgres/checks.h"
#include "fuzz/targets/postgres/cluster_image.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/postgres/names.h"
#include "fuzz/targets/process/job_script.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr size_t kRecordsOfWal = 40;

std::string AsInput(const Statements& statements) {
  return fmt::format(
      "SET search_path = public; SET client_encoding = UTF8; SET statement_timeout = 0\n{}\n",
      fmt::join(statements, "\n"));
}

}  // namespace

Job RecoveryJob(const CampaignContext& campaign, Node node, const Expectation& expectation) {
  ServerSettings settings = {"shared_buffers=8MB", "max_connections=4", "hot_standby=off",
                             kNoArchive};
  std::ranges::copy(ForServer(campaign.of_user), std::back_inserter(settings));
  // Its syncs would make an overlay copy every file.
  settings.emplace_back("fsync=off");
  std::vector<std::string> arguments = ArgumentsFor(settings, node);
  arguments.insert(arguments.begin(), "--single");
  faults::Command command = campaign.installation.Program("postgres", std::move(arguments));

  // Each process opens one database.
  const std::set<std::string> names = expectation.ledger.Names();
  std::string others;
  for (const std::string& name : names) {
    if (IsDatabase(name))
      others +=
          fmt::format("; printf %s {} | \"$@\" {}", ShellQuote(AsInput(PrintDatabase(name))), name);
  }
  if (others.empty()) {
    command.arguments.emplace_back("postgres");
  } else {
    command.program = "/bin/sh";
    command.arguments.insert(command.arguments.begin(),
                             {"sh", "-c", "\"$@\" postgres || exit" + others + "; exit 0", "sh"});
  }

  Statements sql = PrintContents(names);
  const auto add = [&](const Statements& more) { sql.insert(sql.end(), more.begin(), more.end()); };
  for (const ScriptPart& check : campaign.scripts.checks) sql.push_back(UserCheck(check));
  add(FindDamage(campaign.installation.major, expectation.thorough));
  add(WriteToTables(names, expectation.thorough || campaign.scripts.has_tables()));
  sql.emplace_back("COPY (SELECT 'end') TO STDOUT");
  return {.command = std::move(command),
          .timeout = kLongestSilence,
          .input = AsInput(sql),
          .keeps_all = true,
          .remembers_text = true,
          .remembers_pid = true};
}

ClusterChecker::ClusterChecker(const CampaignContext& campaign, Monitor monitor)
    : campaign_(campaign),
      monitor_(std::move(monitor)),
      dir_(faults::ScratchDirectory::Within{campaign.scratch.path()}),
      exec_context_{dir_.path() + "/data", campaign.installation.user},
      pool_(dir_.path(), exec_context_, 1, monitor_) {
  MakeOwnDirectory(exec_context_.directory, campaign.installation);
  // A recovery looks at nearly all that a crash can change, so watching it would not pay.
  pool_.AllowShortcuts(/*skips=*/false);
}

void ClusterChecker::SetMonitor(Monitor monitor) { monitor_ = std::move(monitor); }

ClusterResult ClusterChecker::Check(const faults::Image& state, Node node,
                                    const Expectation& expectation, const oracle::SentRows& sent,
                                    bool on_plain_copy) {
  // Both sides stay laid out, and only the key leaves the other one out.
  const faults::Image ready = ReadyToRecover(state, node);
  const Job job = RecoveryJob(campaign_, node, expectation);
  const uint64_t key = faults::Mix(FilesOf(ready, node).Hash(), faults::Hash(EncodeJob({}, job)));
  pool_.Prepare({&ready});
  const JobResult result =
      on_plain_copy ? pool_.RunOnce(ready, job, true) : pool_.Run(key, ready, job);
  ClusterResult checked = CheckPrintout(result, expectation, sent);
  if (checked.failure) checked.log = result.errors;
  return checked;
}

void ClusterChecker::SelfTest(const faults::Image& cluster, const std::string& when) {
  // The checks look for the tables that the ledger names.
  Expectation expectation{.thorough = true};
  for (uint32_t table = 0; table < kMaxTables; ++table)
    expectation.ledger.Send(
        {"", {{oracle::Change::Kind::kDrop, fmt::format("{}{}", kTablePrefix, table)}}});
  const std::optional<faults::Failure> failure =
      Check(cluster, Node::kPrimary, expectation, {}).failure;
  if (!failure) return;
  if (const size_t place = failure->message.find("--pg-check failed"); place != std::string::npos)
    throw BadCase(fmt::format("{}, {}", when, failure->message.substr(place)));
  const bool has_table =
      failure->kind == "phantom-row" || failure->seen.ends_with("(SQLSTATE 42703)");
  throw std::runtime_error(fmt::format(
      "PostgreSQL {} fails the checks {}: {}", campaign_.installation.version, when,
      has_table ? "the cluster has a table with one of unplug's names, t0 to t3" : failure->seen));
}

Demonstration ClusterChecker::Demonstrate(const faults::Image& state,
                                          const Expectation& expectation,
                                          const faults::Image& fresh) {
  // The rows, the damage, and the warnings and errors, whose lines start with a SQLSTATE.
  constexpr const char* kGist =
      R"sh(sed 's/backend> //g' "$1" | grep -aE '^(table|row|heap|map|end)'; grep -aE '^[0-9A-Z]{5}\|' "$2" | grep -av '^00000')sh";
  return DemonstrationOf(
      pool_,
      {ReadyToRecover(state, Node::kPrimary), RecoveryJob(campaign_, Node::kPrimary, expectation)},
      {ReadyToRecover(fresh, Node::kPrimary), RecoveryJob(campaign_, Node::kPrimary, {})}, kGist);
}

std::string ClusterChecker::EndOfWal(const faults::Image& cluster) {
  const ControlData control = ControlData::Of(cluster);
  const Job job{.command = campaign_.installation.Program(
                    "pg_waldump", {"--path=pg_wal", fmt::format("--timeline={}", control.timeline),
                                   fmt::format("--start={:X}/{:X}", control.redo >> 32,
                                               control.redo & UINT32_MAX)}),
                .timeout = kLongestSilence,
                .keeps_all = true};
  const JobResult result = pool_.RunOnce(cluster, job, false);
  std::vector<std::string> lines = SplitLines(result.output);
  lines.erase(lines.begin(),
              lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), kRecordsOfWal)));
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text + result.errors;
}

}  // namespace unplug::fuzz::postgres
