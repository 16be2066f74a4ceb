// The command line: which words there are. What they do is in the files beside this one.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "fuzz/cli/doctor.h"
#include "fuzz/cli/engine_commands.h"
#include "fuzz/cli/fuzz_command.h"
#include "fuzz/cli/museum_commands.h"
#include "fuzz/cli/program_commands.h"
#include "fuzz/cli/replay_commands.h"
#include "fuzz/cli/report_command.h"
#include "fuzz/cli/self_description.h"
#include "fuzz/cli/serve_command.h"
#include "fuzz/cli/streams.h"
#include "fuzz/core/case_file.h"

// The sanitizer's default quarantine of freed memory alone would take half of a worker's budget.
extern "C" const char* __asan_default_options() {  // NOLINT
  return "quarantine_size_mb=32:malloc_context_size=12";
}

namespace unplug::cli {
namespace {

CLI::App* AddCommand(CLI::App& parent, const std::string& name, const std::string& purpose,
                     const std::string& example) {
  return parent.add_subcommand(name, purpose)->footer("Example:\n  " + example);
}

void AddJson(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as JSON");
}

void AddOut(CLI::App& command, std::string& out) {
  command.add_option("--out", out, "Folder for the output files (default: unplug-out)")
      ->type_name("DIR");
}

void AddProfile(CLI::App& command, std::string& profile) {
  command
      .add_option("--fs", profile,
                  "File system rules: posix, ext4, ext4-writeback, xfs or btrfs (default: posix; "
                  "xfs for --target postgres)")
      ->type_name("PROFILE");
}

void AddBranch(CLI::App& command, std::string& method) {
  command
      .add_option("--branch", method,
                  "How a run with an injected error starts: from a snapshot of CRIU, or anew "
                  "(default: auto)")
      ->type_name("auto|criu|rerun");
}

void AddPostgresBin(CLI::App& command, std::string& folder, const std::string& fallback) {
  command
      .add_option("--pg-bin", folder,
                  "The folder of PostgreSQL's programs (default: " + fallback + ")")
      ->type_name("DIR");
}

void AddPostgresFlags(CLI::App& command, PostgresFlags& flags) {
  command.add_option("--target", flags.target, "What to test (default: engine)")
      ->type_name("engine|postgres");
  AddPostgresBin(command, flags.bin, "from pg_config");
  command.add_option("--pg-set", flags.settings, "A setting for its server; may be repeated")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--pg-init", flags.init, "A psql script to run once on the new cluster")
      ->type_name("FILE");
  AddBranch(command, flags.branch);
}

void AddRunFlags(CLI::App& command, RunFlags& flags) {
  command
      .add_option("--faults", flags.faults,
                  "Faults to use, of lose, tear, truncate, kill, io-error, fsync-error, "
                  "drop-fsync, chop, rot, garbage (default: all; the first six for PostgreSQL)")
      ->type_name("LIST");
  AddProfile(command, flags.profile);
  command
      .add_option("--ops", flags.operations,
                  "Operations to generate, such as copy,delete,vacuum (default: all)")
      ->type_name("LIST");
  command
      .add_option("--bug", flags.bug,
                  "Switch off one safeguard of the engine, such as no-page-image")
      ->type_name("NAME");
  CLI::Option* copy =
      command.add_option("--copy", flags.copy_file, "Add this file to the COPY operations")
          ->type_name("FILE");
  copy->needs(
      command.add_option("--columns", flags.columns, "Its columns, such as 'a int, b text'")
          ->type_name("SQL")
          ->needs(copy));
  command
      .add_option("--copy-options", flags.copy_options,
                  "Its COPY options, such as 'FORMAT csv, HEADER'")
      ->type_name("SQL")
      ->needs(copy);
}

void AddSearchFlags(CLI::App& command, SearchFlags& search, const std::string& time_help) {
  CLI::Option* time = command.add_option("--time", search.time, time_help)->type_name("DURATION");
  command.add_option("--runs", search.runs, "Search for a number of runs instead")
      ->type_name("N")
      ->excludes(time);
  command.add_option("--seed", search.seed, "A number, or any word (default: a fresh one)")
      ->type_name("SEED");
  command.add_option("--jobs", search.jobs, "Worker processes (default: the usable cores)")
      ->type_name("N");
  AddOut(command, search.out);
  AddJson(command, search.json);
}

void AddAccept(CLI::App& command, std::vector<std::string>& ids) {
  command
      .add_option("--accept", ids,
                  "List this known finding, and do not fail for it; may be repeated")
      ->type_name("ID")
      ->allow_extra_args(false);
}

CLI::App* AddReport(CLI::App& app, ReportCommand& report) {
  CLI::App* command = AddCommand(app, "report", "Merge the shards of a campaign into one report",
                                 "unplug report shard-1 shard-2 --out merged");
  command->add_option("DIR", report.folders, "The --out folder of each shard")
      ->type_name("")
      ->required();
  AddOut(*command, report.out);
  AddAccept(*command, report.accept);
  AddJson(*command, report.json);
  return command;
}

CLI::App* AddFuzz(CLI::App& app, FuzzCommand& fuzz) {
  CLI::App* command = AddCommand(app, "fuzz", "Crash-test the built-in engine, or PostgreSQL",
                                 "unplug fuzz --time 10m --faults lose,tear --fs ext4\n  unplug "
                                 "fuzz --target postgres --pg-set full_page_writes=off");
  AddSearchFlags(*command, fuzz.flags.search,
                 "How long to search, such as 90s, 10m or 2h (default: 60s)");
  command->add_flag("--keep-going", fuzz.flags.keep_going, "Search on after a finding");
  command->add_flag("--no-shrink", fuzz.flags.no_shrink, "Save findings as they are");
  AddAccept(*command, fuzz.flags.accept);
  command
      ->add_option("--shard", fuzz.flags.shard,
                   "Take every Nth run, from the Ith on; all shards need the same --seed")
      ->type_name("I/N");
  command->add_flag("--resume", fuzz.resume,
                    "Go on with the campaign in --out; flags that are left out are as they were");
  CLI::Option* guided = command->add_flag(
      "--guided", fuzz.flags.guided, "Let libFuzzer steer by coverage, under AddressSanitizer");
  command
      ->add_option("--corpus", fuzz.flags.corpus,
                   "Folder of its inputs; if repeated, only the first gains new ones (default: "
                   "corpus in --out)")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->needs(guided);
  AddRunFlags(*command, fuzz.flags.run);
  AddPostgresFlags(*command, fuzz.flags.postgres);
  return command;
}

CLI::App* AddReplay(CLI::App& app, ReplayCommand& replay) {
  CLI::App* command = AddCommand(app, "replay", "Perform a run again; exit 1 if it still fails",
                                 "unplug replay corpus/museum/no-page-image.case --trace");
  command->add_option("SEED|CASE", replay.seeds_or_cases, "A case file, or the seed of a run")
      ->type_name("")
      ->required();
  command->add_flag("--trace", replay.trace, "Tell the story step by step");
  command->add_flag("--rerun", replay.rerun,
                    "For a case of a program or PostgreSQL: record and search anew, to test a fix");
  AddPostgresBin(*command, replay.postgres_bin, "the case's");
  command
      ->add_option("--save-state", replay.save_state,
                   "Write the failing state into this new folder")
      ->type_name("DIR");
  command
      ->add_option("--stop-at", replay.stop_at, "Under a debugger, stop at this step of the trace")
      ->type_name("STEP");
  AddAccept(*command, replay.accept);
  AddRunFlags(*command, replay.flags);
  AddJson(*command, replay.json);
  return command;
}

void AddText(CLI::App& command, const std::string& name, const std::string& type,
             std::string& value, const std::string& purpose) {
  command.add_option(name, value, purpose)->type_name(type);
}

CLI::App* AddRun(CLI::App& app, RunCommand& run) {
  CLI::App& command =
      *AddCommand(app, "run", "Crash-test any program: unplug run [OPTIONS] -- COMMAND [ARG]...",
                  "unplug run --setup 'seq 20000 > f' -- gzip f");
  ProgramFlags& flags = run.flags;
  command
      .add_option("SCENARIO", run.scenario_files,
                  "A TOML file with these settings; flags override it")
      ->type_name("");
  AddText(command, "--from", "DIR", flags.from,
          "Fill the disk under test with a copy of this folder");
  AddText(command, "--setup", "CMD", flags.setup,
          "Then run this there; what it writes counts as durable");
  AddText(command, "--user", "NAME", flags.user, "Run all commands as this user (needs root)");
  AddText(command, "--promise", "REGEX|none", flags.promise,
          "The lines of standard output that are promises (default: all)");
  AddText(command, "--stdout", "tty|pipe", flags.output, "What standard output is (default: tty)");
  AddText(command, "--check", "CMD", flags.check,
          "Judge: exits 0 if the promises in the file $UNPLUG_ACKS hold");
  AddText(command, "--observe", "CMD", flags.observe,
          "Judge: prints the data, which must be as at the last promise or the next");
  command
      .add_option("--ignore", flags.ignore,
                  "Files that no crash harms and that do not count; may be absolute, and repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--allow-loss", flags.allow_loss, "Accept a state of an earlier moment");
  command.add_flag("--allow-partial", flags.allow_partial, "Accept a state between two promises");
  AddProfile(command, flags.profile);
  AddText(command, "--faults", "LIST", flags.faults,
          "Of lose, tear, truncate (the default), kill, io-error, fsync-error, drop-fsync, chop, "
          "rot, garbage");
  AddText(command, "--time", "DURATION", flags.time,
          "How long to search; exit 3 if that is short of the floor (default: 60s, or until the "
          "floor)");
  AddText(command, "--max-states", "N", flags.max_states,
          "The same in crash states (default: 20000 or until the floor; no limit with --time)");
  AddText(command, "--timeout", "DURATION", flags.timeout,
          "When a judge or the command is taken to hang (default: 30s)");
  command.add_flag("--keep-going", flags.keep_going, "Search on after a finding");
  AddAccept(command, flags.accept);
  AddBranch(command, flags.branch);
  command.add_flag("--suggest", flags.suggest,
                   "Find and verify the syncs that would fix a finding");
  AddText(command, "--confirm", "FS", flags.confirm,
          "Try each finding on a real ext4, ext4-writeback, xfs or btrfs image (needs root)");
  AddText(command, "--seed", "SEED", flags.seed, "Of the sampled states (default: a fresh one)");
  AddText(command, "--jobs", "N", flags.jobs, "Judges at a time (default: the usable cores)");
  AddOut(command, flags.out);
  AddJson(command, flags.json);
  return &command;
}

CLI::App* AddShrink(CLI::App& app, ShrinkCommand& shrink) {
  CLI::App* command = AddCommand(app, "shrink", "Make a failing case smaller",
                                 "unplug shrink big.case -o small.case");
  command->add_option("CASE", shrink.path, "The case file")->type_name("")->required();
  command
      ->add_option("-o,--output", shrink.output,
                   "Where to write it (default: beside it, as NAME.small.case)")
      ->type_name("FILE");
  command->add_option("--time", shrink.time, "How long to try at most (default: 60s)")
      ->type_name("DURATION");
  AddPostgresBin(*command, shrink.postgres_bin, "the case's");
  AddJson(*command, shrink.json);
  return command;
}

CLI::App* AddBugs(CLI::App& app, BugsCommand& bugs) {
  CLI::App* command = AddCommand(app, "bugs", "List the planted bugs, or hunt them",
                                 "unplug bugs --hunt no-page-image fsync-retried");
  CLI::Option* hunt =
      command->add_flag("--hunt", bugs.hunt, "Search for each; exit 0 only if all are found");
  command->add_flag("--guided", bugs.guided, "Hunt with libFuzzer, from no corpus")->needs(hunt);
  command->add_option("NAME", bugs.names, "Only these (default: all)")->type_name("");
  AddSearchFlags(*command, bugs.search, "How long to search for each (default: 60s)");
  return command;
}

void AddSettings(CLI::App& command, std::vector<std::string>& settings) {
  command
      .add_option(
          "--set", settings,
          "Set shared_buffers, max_wal_size, wal_keep_size, wal_writer_delay or physical_log")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

CLI::App* AddServe(CLI::App& engine, ServeCommand& serve) {
  CLI::App* command =
      AddCommand(engine, "serve", "Serve PostgreSQL's clients on this machine, for this user",
                 "unplug engine serve db --port 5433");
  command->add_option("DIR", serve.directory, "The data directory; made if it is missing")
      ->type_name("")
      ->required();
  AddText(*command, "--port", "N", serve.port,
          "The port on 127.0.0.1; 0 takes a free one (default: 5432)");
  AddText(*command, "--socket-dir", "DIR", serve.socket_directory,
          "Listen instead on a Unix socket here");
  command->add_option("--allow-user", serve.guests, "Let this user connect too; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  AddText(*command, "--standby-of", "ADDRESS", serve.primary,
          "Copy and follow the server at PORT or SOCKET-DIR:PORT");
  AddText(*command, "--max-clients", "N", serve.max_clients,
          "The most clients at once (default: 1024)");
  AddText(*command, "--stall-timeout", "TIME", serve.stall_timeout,
          "Disconnect a client that stops for so long in a message, a COPY or a result "
          "(default: 60s)");
  AddSettings(*command, serve.settings);
  command->add_flag("--trace", serve.trace, "Print each message from a client");
  command->add_flag("--allow-crash", serve.allow_crash, "Let the query !crash kill the server");
  return command;
}

CLI::App* AddSql(CLI::App& engine, SqlCommand& sql) {
  CLI::App* command = AddCommand(
      engine, "sql", "Run SQL, from standard input unless -c or -f is given",
      "unplug engine sql db -c 'create table t (a int)' -c 'copy t from stdin' < numbers.txt");
  command->add_option("DIR", sql.directory, "The data directory; created if it is missing")
      ->type_name("")
      ->required();
  const auto add_source = [&](const std::string& name, bool is_file, const std::string& purpose) {
    const auto add = [&sql, is_file](const std::string& text) {
      sql.sources.push_back({is_file, text});
    };
    return command->add_option_function<std::string>(name, add, purpose)->trigger_on_parse();
  };
  add_source("-c,--command", false, "Run these statements; may be repeated")->type_name("SQL");
  add_source("-f,--file", true, "Run the statements in this file")->type_name("FILE");
  return command;
}

// An unset shell variable must not turn into a default, and so into a pass for the wrong test.
void RefuseEmptyValues(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->get_expected_min() == 0 || option->check_lname("command") ||
        option->check_lname("copy-options"))
      continue;
    option->check([](const std::string& value) {
      return value.find_first_not_of(", ") == std::string::npos ? "the value is empty" : "";
    });
  }
  for (CLI::App* child : command.get_subcommands({})) RefuseEmptyValues(*child);
}

CommandFacts FactsOf(const CLI::App& command) {
  CommandFacts facts{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    CommandFacts::Flag& flag = facts.flags.emplace_back();
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    flag.value = flag.names.empty() ? option->get_name() : option->get_type_name();
    if (option->get_expected_min() == 0) flag.value.clear();
    flag.purpose = option->get_description();
  }
  for (const CLI::App* child : command.get_subcommands({}))
    facts.commands.push_back(FactsOf(*child));
  return facts;
}

// The one that the words name leaves its work in `chosen`.
void AddSmallCommands(CLI::App& app, CLI::App& engine, std::function<Exit()>& chosen) {
  const auto word = std::make_shared<std::string>();
  const auto json = std::make_shared<bool>();
  const auto add = [&](CLI::App* command, const std::function<Exit()>& run) {
    return command->callback([&chosen, run] { chosen = run; });
  };
  for (CLI::App* command :
       {add(AddCommand(engine, "check", "Recover a copy in memory and check it; changes nothing",
                       "unplug engine check db"),
            [=] { return CheckCommand(*word); }),
        add(AddCommand(engine, "wal", "Print the records of the log", "unplug engine wal db"),
            [=] { return WalCommand(*word); })}) {
    command->add_option("DIR", *word, "The data directory")->type_name("")->required();
  }
  const auto destination = std::make_shared<std::string>();
  CLI::App* salvage =
      add(AddCommand(engine, "salvage", "Copy what can still be read into a new directory",
                     "unplug engine salvage db rescued"),
          [=] { return SalvageCommand(*word, *destination); });
  salvage->add_option("DIR", *word, "The damaged directory; it is not changed")
      ->type_name("")
      ->required();
  salvage->add_option("NEW", *destination, "Where the copy goes")->type_name("")->required();
  add(AddCommand(app, "doctor", "Say what works on this machine, and how to fix the rest",
                 "unplug doctor"),
      [=] { return DoctorCommand(*json); })
      ->add_flag("--json", *json, "Print the checks as JSON");
  const auto describe = [&app, word] {
    fmt::print("{}", Describe(FactsOf(app), *word));
    return Exit::kClean;
  };
  add(AddCommand(app, "describe", "Print the manual page, or the completions for a shell",
                 "source <(unplug describe bash)"),
      describe)
      ->add_option("man|bash|zsh", *word, "Which of them")
      ->type_name("")
      ->required();
}

Exit Run(int argc, char** argv) {
  CLI::App app("If the power fails at the worst moment, is the data still there?", "unplug");
  app.footer(
      "Example:\n  unplug run --setup 'seq 20000 > f' -- gzip f\n  unplug fuzz --time 60s\n\nExit "
      "codes: 0 nothing found, 1 a finding, 2 bad input, 3 no verdict, 130 interrupted");
  app.set_version_flag("--version", "unplug " UNPLUG_VERSION);
  app.require_subcommand(0, 1);
  FuzzCommand fuzz;
  RunCommand run;
  ReplayCommand replay;
  ShrinkCommand shrink;
  ReportCommand report;
  BugsCommand bugs;
  SearchFlags audit;
  SqlCommand sql;
  std::function<Exit()> small_command;
  const CLI::App* run_command = AddRun(app, run);
  const CLI::App* fuzz_command = AddFuzz(app, fuzz);
  const CLI::App* replay_command = AddReplay(app, replay);
  const CLI::App* shrink_command = AddShrink(app, shrink);
  const CLI::App* report_command = AddReport(app, report);
  const CLI::App* bugs_command = AddBugs(app, bugs);
  CLI::App* audit_command = AddCommand(
      app, "audit", "Leave out each fsync of the engine in turn, and say which are needed",
      "unplug audit --time 2m");
  AddSearchFlags(*audit_command, audit, "How long to search in all (default: 10m)");
  CLI::App* engine = AddCommand(app, "engine", "Use the engine on a real disk",
                                "unplug engine sql db -c 'select count(*) from t'");
  CLI::App* sql_command = AddSql(*engine, sql);
  AddSettings(*sql_command, sql.settings);
  ServeCommand serve;
  const CLI::App* serve_command = AddServe(*engine, serve);
  AddSmallCommands(app, *engine, small_command);

  RefuseEmptyValues(app);
  // The words of the command under test are not ours to read.
  const std::vector<std::string> words(argv, argv + argc);
  const auto ours_end =
      argc > 1 && words[1] == "run" ? std::ranges::find(words, "--") : words.end();
  if (ours_end != words.end()) run.flags.command.assign(ours_end + 1, words.end());
  try {
    app.parse(static_cast<int>(ours_end - words.begin()), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::kClean : Exit::kBadInput;
  }
  if (run_command->parsed()) return run.Run(words);
  if (fuzz_command->parsed()) return fuzz.Run(argv[0]);
  if (replay_command->parsed()) return replay.Run(argv[0]);
  if (shrink_command->parsed()) return shrink.Run(argv[0]);
  if (report_command->parsed()) return report.Run(argv[0]);
  if (bugs_command->parsed()) return bugs.Run();
  if (audit_command->parsed()) return AuditCommand(audit);
  if (serve_command->parsed()) return serve.Run();
  if (sql_command->parsed()) return sql.Run();
  if (small_command) return small_command();
  fmt::print(stderr, "A command is required.\n\n{}", app.help());
  return Exit::kBadInput;
}

}  // namespace
}  // namespace unplug::cli

int main(int argc, char** argv) {
  using unplug::cli::Exit;
  unplug::cli::ReserveStandardStreams();
  try {
    const Exit exit = unplug::cli::Run(argc, argv);
    unplug::cli::FlushStandardOutput();
    return static_cast<int>(exit);
  } catch (const unplug::fuzz::Interruption&) {
    return static_cast<int>(Exit::kInterrupted);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "unplug: %s\n", error.what());
    const bool bad_input = dynamic_cast<const unplug::cli::BadInput*>(&error) != nullptr ||
                           dynamic_cast<const unplug::fuzz::BadCase*>(&error) != nullptr;
    return static_cast<int>(bad_input ? Exit::kBadInput : Exit::kNoVerdict);
  }
}
