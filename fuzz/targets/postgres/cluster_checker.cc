#include "fuzz/targets/postgres/cluster_checker.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include "engine/copy/copy_reader.h"
#include "fuzz/case/text.h"
#include "fuzz/targets/postgres/server.h"
#include "fuzz/targets/process/program/program_judge.h"
#include "fuzz/workload/rows.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Failure;

constexpr uint32_t kFirstUserObject = 16'384;
constexpr std::string_view kPrompt = "backend> ";

// One on each line. Each row that they print starts with a word that says what it is. Reading a
// page verifies its checksum.
std::string Checks(int major, uint64_t tables, bool thorough) {
  const std::string objects =
      fmt::format("c.oid >= {} AND c.relpersistence <> 't'", thorough ? 0 : kFirstUserObject);
  const std::string heaps = objects + " AND c.relam = 2 AND c.relkind IN ('r', 't', 'm')";
  std::string sql =
      "SET search_path = public; SET client_encoding = UTF8; SET statement_timeout = 0\n";
  const auto print = [&](const std::string& query) {
    sql += fmt::format("COPY (SELECT {}) TO STDOUT\n", query);
  };
  for (uint64_t table = 0; table < tables; ++table) {
    print(fmt::format("'table', 't{0}' WHERE to_regclass('t{0}') IS NOT NULL", table));
    print(fmt::format("'row', id, n, body FROM t{}", table));
  }
  if (major >= 14)
    print(
        "'heap', c.oid::regclass, v.blkno, v.msg FROM pg_class c, verify_heapam(c.oid, check_toast "
        "=> true) v WHERE " +
        heaps);
  // Not bt_index_parent_check, which rejects some of the splits and deletions that a crash cuts
  // short.
  print(
      fmt::format("'index', bt_index_check(c.oid, true) FROM pg_class c WHERE {} AND c.relam = 403 "
                  "AND c.relkind = 'i' AND "
                  "(SELECT indisvalid FROM pg_index WHERE indexrelid = c.oid)",
                  objects));
  for (const char* bit : {"visible", "frozen"})
    print(fmt::format(
        "'map', c.oid::regclass, v, '{0}' FROM pg_class c, pg_check_{0}(c.oid) v WHERE {1}", bit,
        heaps));
  print("'end'");
  return sql;
}

oracle::Rows ReadRows(const std::string& text) {
  const engine::Schema schema = GeneratedSchema();
  engine::MemoryInput input(text);
  oracle::Rows rows;
  for (engine::CopyReader reader(input, {}, schema); reader.Next();)
    rows.push_back(HashOf(reader.row()));
  return rows;
}

// What the checks have printed.
struct Printout {
  explicit Printout(const std::string& output) {
    std::map<std::string, std::string> texts;
    std::string table;
    for (std::string& line : SplitLines(output)) {
      for (; line.starts_with(kPrompt); line.erase(0, kPrompt.size())) has_started = true;
      const std::string word = line.substr(0, line.find('\t'));
      const std::string rest = line.substr(std::min(word.size() + 1, line.size()));
      if (word == "table") texts[table = rest];
      if (word == "row") (texts[table] += rest) += '\n';
      if ((word == "heap" || word == "map") && !damage) NoteDamage(word == "heap", rest);
      has_ended = has_ended || word == "end";
    }
    try {
      for (const auto& [name, text] : texts) contents[name] = ReadRows(text);
    } catch (const engine::Error& error) {
      damage = {
          "phantom-row", "malformed",
          fmt::format("after a crash, a table holds a row that no client sent: {}", error.what())};
    }
  }

  void NoteDamage(bool of_heap, const std::string& fields) {
    const size_t first = fields.find('\t');
    const size_t second = fields.find('\t', first + 1);
    const std::string relation = fields.substr(0, first);
    const std::string place = fields.substr(first + 1, second - first - 1);
    const std::string what = OneLine(fields.substr(second + 1));
    const std::string seen =
        of_heap ? fmt::format("in block {} of {}: {}", place, relation, what)
                : fmt::format("the row at {} of {} is not {}, though its map says so", place,
                              relation, what);
    damage = {of_heap ? kBadPage : kVisibilityMap, what,
              fmt::format("after a crash, {} finds {}{}", of_heap ? "amcheck" : "pg_visibility",
                          of_heap ? "damage " : "that ", seen),
              "it finds nothing", seen};
  }

  bool has_started = false;
  bool has_ended = false;
  oracle::Contents contents;
  std::optional<Failure> damage;
};

std::optional<Failure> FirstError(const std::string& log, const Printout& printout) {
  for (const std::string& line : SplitLines(log)) {
    const std::optional<Message> message = Message::FromLog(line);
    if (!message || (!message->is_error() && message->severity != "TRAP")) continue;
    // Which tables there are is for the ledger to judge.
    if (message->code == "42P01" && message->text.starts_with("relation \"t")) continue;
    message->RefuseShortage();
    if (message->severity == "TRAP") return message->AsFailure(kAssertion, "after a crash");
    if (message->text.starts_with("inconsistent page found"))
      return message->AsFailure(kRedoMismatch, "in recovery");
    if (!printout.has_started) return message->AsFailure(kRecoveryFailed, "in recovery");
    const bool of_index =
        message->code == "XX002" || message->text.find(" index \"") != std::string::npos;
    return message->AsFailure(of_index ? kBadIndex : kBadPage, "after a crash");
  }
  return std::nullopt;
}

// What is a finding even on a disk that lies.
std::optional<Failure> Breakdown(const JobResult& result) {
  const std::string seen = "it " + Describe(result, kLongestSilence);
  if (result.timed_out)
    return Failure{kHang, "recovery", "after a crash, PostgreSQL hangs: " + seen, "it ends", seen};
  const int signal = WIFSIGNALED(result.status) ? WTERMSIG(result.status) : 0;
  if (signal == SIGKILL)
    throw std::runtime_error("PostgreSQL was killed from outside, perhaps for lack of memory");
  if (result.output.size() == kMaxBytesOfJob)
    throw std::runtime_error("a crash state has more rows than unplug can read");
  if (signal == 0 || signal == SIGABRT) return std::nullopt;
  return Failure{kAssertion, "signal", "after a crash, PostgreSQL breaks down: " + seen,
                 "it ends well", seen};
}

}  // namespace

Job RecoveryJob(const Installation& installation, const ServerSettings& of_user, uint64_t tables,
                bool thorough) {
  ServerSettings settings = {"shared_buffers=8MB", "max_connections=4"};
  settings.insert(settings.end(), of_user.begin(), of_user.end());
  // Its syncs would make an overlay copy every file.
  settings.emplace_back("fsync=off");
  std::vector<std::string> arguments = ArgumentsFor(settings);
  arguments.insert(arguments.begin(), "--single");
  arguments.emplace_back("postgres");
  return {.command = installation.Program("postgres", std::move(arguments)),
          .timeout = kLongestSilence,
          .input = Checks(installation.major, tables, thorough),
          .keeps_all = true};
}

ClusterResult CheckPrintout(const JobResult& result, const Expectation& expectation,
                            const oracle::SentRows& sent) {
  if (std::optional<Failure> failure = Breakdown(result)) return {std::move(failure)};
  Printout printout(result.output);
  std::optional<Failure> refusal = FirstError(result.errors, printout);
  if (!refusal) refusal = printout.damage;
  if (!refusal && (!result.succeeded() || !printout.has_ended)) {
    const std::string seen = "it " + Describe(result, kLongestSilence);
    refusal = {kRecoveryFailed, "exit", "after a crash, PostgreSQL stops: " + seen, "it recovers",
               seen};
  }
  if (refusal)
    return expectation.lied ? ClusterResult{{}, Verdict::kRefused} : ClusterResult{refusal};
  try {
    if (!expectation.lied) {
      expectation.ledger.Check(printout.contents, sent);
      return {.contents = std::move(printout.contents)};
    }
    constexpr std::array kVerdicts = {Verdict::kWhole, Verdict::kLostSuffix,
                                      Verdict::kSilentlyWrong};
    return {
        {},
        kVerdicts.at(static_cast<size_t>(expectation.ledger.Classify(printout.contents, sent)))};
  } catch (const oracle::Violation& violation) {
    return expectation.lied ? ClusterResult{{}, Verdict::kSilentlyWrong}
                            : ClusterResult{violation.failure()};
  }
}

ClusterChecker::ClusterChecker(const Installation& installation, const ServerSettings& of_user,
                               const std::string& scratch, const Monitor& monitor)
    : installation_(installation),
      settings_(of_user),
      dir_(faults::ScratchDirectory::Within{scratch}),
      exec_context_{dir_.path() + "/data", installation.user},
      pool_(dir_.path(), exec_context_, 1, monitor) {
  MakeOwnDirectory(exec_context_.directory, installation);
}

ClusterResult ClusterChecker::Check(faults::Image state, uint64_t tables,
                                    const Expectation& expectation, const oracle::SentRows& sent,
                                    bool on_plain_copy) {
  state.Edit(faults::kRootInode).entries.erase(kLockFile);
  const Job job = RecoveryJob(installation_, settings_, tables, expectation.thorough);
  return CheckPrintout(pool_.RunOnce(state, job, on_plain_copy), expectation, sent);
}

void ClusterChecker::SelfTest(const faults::Image& fresh) {
  const ClusterResult checked = Check(fresh, kMaxTables, {.thorough = true}, {});
  if (!checked.failure) return;
  const bool has_table =
      checked.failure->kind == "phantom-row" || checked.failure->seen.ends_with("(SQLSTATE 42703)");
  throw std::runtime_error(
      fmt::format("PostgreSQL {} fails the checks with no crash: {}", installation_.version,
                  has_table ? "the cluster has a table with one of unplug's names, t0 to t3"
                            : checked.failure->seen));
}

}  // namespace unplug::fuzz::postgres
