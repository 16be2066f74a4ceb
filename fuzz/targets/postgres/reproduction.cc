#include "fuzz/targets/postgres/reproduction.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/postgres/checks.h"
#include "fuzz/targets/postgres/cluster_image.h"
#include "fuzz/targets/postgres/names.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr const char* kShellStart = R"sh(#!/bin/sh
# Repeats a failure of PostgreSQL {version} in one session, with pg_ctl and psql alone, and exits 0
# only if it does not show. A race, or a kill within a statement, needs `unplug replay`.
# Run it as a user other than root: sh THIS_FILE [DIRECTORY_OF_THE_PROGRAMS]
set -eu
bin=${{1:-{bin}}}
dir=$(mktemp -d)
cd "$dir"
unset PGSERVICE PGOPTIONS PGHOSTADDR
export PGDATA="$dir/data" PGHOST="$dir" PGPORT=5432 PGUSER=postgres PGDATABASE=postgres PGCLIENTENCODING=UTF8
trap '"$bin/pg_ctl" stop -s -m immediate || true; cd /; rm -rf "$dir"' EXIT
sql() {{ "$bin/psql" -XAtq -v ON_ERROR_STOP=1 "$@"; }}
start() {{ "$bin/pg_ctl" start -s -l log -o "-k $dir -c listen_addresses=" || {{ cat log; exit 1; }}; }}
restart() {{ "$bin/pg_ctl" stop -s -m "$1"; start; }}

"$bin/pg_ctl" initdb -s -o '-U postgres -A trust -E UTF8 --locale=C --wal-segsize=1{checksums}'
for number in $(seq 0 {last_tablespace}); do mkdir "data/space$number"; done
)sh";

// Returns a command with the text as its input.
std::string WithInput(const std::string& command, const std::string& text) {
  std::string end = "END";
  while (text.find(end) != std::string::npos) end += '_';
  return fmt::format("{0} <<'{1}'\n{2}{3}{1}\n", command, end, text,
                     text.empty() || text.ends_with('\n') ? "" : "\n");
}

std::string ForPsql(const Statements& statements) {
  std::string text;
  for (const std::string& statement : statements) text += statement + ";\n";
  return text;
}

// Returns the statements that make the cluster like a fresh one of unplug's, as far as the script
// needs that.
std::string SetUpFor(const Reproduction& reproduction) {
  std::string sql =
      "CREATE EXTENSION amcheck SCHEMA pg_catalog;\nCREATE EXTENSION pg_visibility SCHEMA "
      "pg_catalog;\n";
  if (reproduction.script.find("USING bloom") != std::string::npos)
    sql += "CREATE EXTENSION IF NOT EXISTS bloom;\n";
  if (reproduction.setup.has_template)
    sql += fmt::format(
        "\\connect {}\nCREATE TABLE kept (id bigint, n int, body text);\n\\connect postgres\n",
        kTemplate);
  return sql;
}

std::string ConfigurationOf(const ServerSettings& settings) {
  std::string text;
  for (const std::string& setting : WithUsualSettings(settings)) {
    const size_t equals = setting.find('=');
    text += setting.substr(0, equals) + " = '";
    for (const char c : setting.substr(equals + 1)) text.append(c == '\'' || c == '\\' ? 2 : 1, c);
    text += "'\n";
  }
  return text;
}

// Prints the rows that a kill must not change.
std::string PrintKeptRows(const oracle::Ledger& ledger) {
  std::string sql;
  const std::set<std::string> unlogged = ledger.UnloggedTables({});
  for (const auto& [name, rows] : ledger.Latest()) {
    if (IsDatabase(name))
      sql += fmt::format(
          "\\connect {}\nSELECT id, n, md5(body) FROM kept ORDER BY id;\n\\connect postgres\n",
          name);
    if (IsTable(name) && !unlogged.contains(name))
      sql += fmt::format("SELECT id, n, md5(body) FROM {} ORDER BY id;\n", name);
  }
  return sql;
}

std::string ChecksAfterKill(const CampaignContext& campaign, const oracle::Ledger& ledger) {
  std::string sql = "SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts \\gexec\n";
  for (const ScriptPart& check : campaign.scripts.checks) sql += UserCheck(check) + ";\n";
  std::set<std::string> names;
  for (const auto& [name, rows] : ledger.Latest()) names.insert(name);
  return WithInput("sql >damage",
                   sql + ForPsql(FindDamage(campaign.installation.major, true)) +
                       ForPsql(WriteToTables(names, campaign.scripts.has_tables()))) +
         "if grep -E '^(heap|map)' damage; then exit 1; fi\n";
}

std::string ShellScriptOf(const Reproduction& reproduction) {
  const CampaignContext& campaign = reproduction.campaign;
  std::string shell = fmt::format(
      fmt::runtime(kShellStart), fmt::arg("version", OneLine(campaign.installation.version)),
      fmt::arg("bin", ShellQuote(campaign.installation.bin)),
      fmt::arg("checksums", reproduction.setup.has_checksums    ? " --data-checksums"
                            : campaign.installation.major >= 18 ? " --no-data-checksums"
                                                                : ""),
      fmt::arg("last_tablespace", kMaxTablespaces - 1));
  shell += WithInput("cat >>data/postgresql.conf", ConfigurationOf(reproduction.setup.settings)) +
           "start\n";
  if (!campaign.scripts.init.empty()) shell += WithInput("sql >/dev/null", campaign.scripts.init);
  shell += WithInput("sql", SetUpFor(reproduction)) + "restart fast\n\n";

  std::string part;
  const std::vector<std::string> lines = SplitLines(reproduction.script);
  for (const std::string& bare : lines) {
    const std::string line = bare + '\n';
    if (line != kKillLine && line != kPowerLossLine && line != kRestartLine) {
      part += line;
      continue;
    }
    shell += WithInput("sql >/dev/null", std::exchange(part, ""));
    if (&bare == &lines.back() && reproduction.ledger)
      shell += WithInput("cat >rows.sql", PrintKeptRows(*reproduction.ledger)) +
               "sql -f rows.sql >before\n";
    // A kill may take asynchronous commits.
    if (line != kRestartLine && reproduction.has_asynchronous_commits)
      shell += WithInput("sql >/dev/null", kFlushWal);
    shell += line == kRestartLine ? "restart fast\n" : "restart immediate\n";
  }
  if (!part.empty()) shell += WithInput("sql >/dev/null", part);
  if (reproduction.ledger)
    shell += "sql -f rows.sql >after\ndiff before after\n" +
             ChecksAfterKill(campaign, *reproduction.ledger);
  return shell + "echo 'The failure did not show.'\n";
}

}  // namespace

void Reproduction::AddTo(Settings& settings) const {
  settings[kScriptSetting] = fmt::format(
      "-- For PostgreSQL {}, with WAL segments of 1 MB and checksums {}{}{}.\n-- Start it with: -c "
      "{}\n{}{}",
      campaign.installation.version, setup.has_checksums ? "on" : "off",
      setup.has_standby ? ", and a standby" : "",
      campaign.scripts.init.empty() ? "" : ", after the script of --pg-init",
      [&] {
        std::vector<std::string> words;
        for (const std::string& setting : WithUsualSettings(setup.settings))
          words.push_back(OneLine(ShellQuote(setting)));
        return fmt::to_string(fmt::join(words, " -c "));
      }(),
      setup.has_template || script.find("USING bloom") != std::string::npos ? SetUpFor(*this) : "",
      script);
  if (needs_no_loss && !setup.has_standby && campaign.scripts.workloads.empty())
    settings[kShellScriptSetting] = ShellScriptOf(*this);
  settings[kLogSetting] = Printable(fmt::format(
      "== The server's log: SQLSTATE|process|application|message\n{}{}== The end of the WAL\n{}",
      server_log, ledger ? "== The log of its recovery from the crash\n" + recovery_log : "",
      end_of_wal));
}

}  // namespace unplug::fuzz::postgres
