// The command line: which words there are. What they do is in the files beside this one.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "fuzz/cli/doctor.h"
#include "fuzz/cli/engine_commands.h"
#include "fuzz/cli/search_commands.h"
#include "fuzz/cli/streams.h"

// The sanitizer's default quarantine of freed memory alone would take half of a worker's budget.
extern "C" const char* __asan_default_options() {  // NOLINT
  return "quarantine_size_mb=32";
}

namespace unplug::cli {
namespace {

CLI::App* AddCommand(CLI::App& parent, const std::string& name, const std::string& purpose,
                     const std::string& example) {
  return parent.add_subcommand(name, purpose)->footer("Example:\n  " + example);
}

void AddRunFlags(CLI::App& command, RunFlags& flags) {
  command
      .add_option("--faults", flags.faults,
                  "Faults to use, of lose, tear, truncate, kill, io-error, fsync-error, "
                  "drop-fsync, chop, rot, garbage (default: all)")
      ->type_name("LIST");
  command
      .add_option("--fs", flags.profile,
                  "File system rules: posix (default), ext4, ext4-writeback, xfs or btrfs")
      ->type_name("PROFILE");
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

CLI::App* AddFuzz(CLI::App& app, FuzzCommand& fuzz) {
  CLI::App* command = AddCommand(app, "fuzz", "Crash-test the built-in engine",
                                 "unplug fuzz --time 10m --faults lose,tear --fs ext4");
  CLI::Option* time = command
                          ->add_option("--time", fuzz.time,
                                       "How long to search, such as 90s, 10m or 2h (default: 60s)")
                          ->type_name("DURATION");
  command->add_option("--runs", fuzz.runs, "Perform exactly this many runs")
      ->type_name("N")
      ->excludes(time);
  command->add_option("--seed", fuzz.seed, "A number, or any word (default: a fresh one)")
      ->type_name("SEED");
  command->add_option("--jobs", fuzz.jobs, "Worker processes (default: the usable cores)")
      ->type_name("N");
  command->add_flag("--keep-going", fuzz.keep_going, "Search on after a finding");
  AddRunFlags(*command, fuzz.flags);
  command->add_option("--out", fuzz.out, "Folder for summary.json (default: unplug-out)")
      ->type_name("DIR");
  command->add_flag("--json", fuzz.json, "Print the summary as JSON");
  return command;
}

CLI::App* AddReplay(CLI::App& app, ReplayCommand& replay) {
  CLI::App* command = AddCommand(app, "replay", "Perform a run again; exit 1 if it still fails",
                                 "unplug replay 0x51c0ffee --bug no-page-image --trace");
  command->add_option("SEED", replay.seeds, "The seed of a run, as its finding prints it")
      ->type_name("")
      ->required();
  command->add_flag("--trace", replay.trace, "Tell the story step by step");
  AddRunFlags(*command, replay.flags);
  command->add_flag("--json", replay.json, "Print the summary as JSON");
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

Exit Run(int argc, char** argv) {
  CLI::App app("If the power fails at the worst moment, is the data still there?", "unplug");
  app.footer(
      "Example:\n  unplug fuzz --time 60s\n\nExit codes: 0 nothing found, 1 a finding, 2 bad "
      "input, 3 no verdict, 130 interrupted");
  app.set_version_flag("--version", "unplug " UNPLUG_VERSION);
  app.require_subcommand(0, 1);
  FuzzCommand fuzz;
  ReplayCommand replay;
  SqlCommand sql;
  std::string directory;
  bool doctor_json = false;
  const CLI::App* fuzz_command = AddFuzz(app, fuzz);
  const CLI::App* replay_command = AddReplay(app, replay);
  CLI::App* engine = AddCommand(app, "engine", "Use the engine on a real disk",
                                "unplug engine sql db -c 'select count(*) from t'");
  const CLI::App* sql_command = AddSql(*engine, sql);
  CLI::App* check =
      AddCommand(*engine, "check", "Recover a copy in memory and check it; changes nothing",
                 "unplug engine check db");
  CLI::App* wal =
      AddCommand(*engine, "wal", "Print the records of the log", "unplug engine wal db");
  for (CLI::App* command : {check, wal})
    command->add_option("DIR", directory, "The data directory")->type_name("")->required();
  CLI::App* doctor = AddCommand(
      app, "doctor", "Say what works on this machine, and how to fix the rest", "unplug doctor");
  doctor->add_flag("--json", doctor_json, "Print the checks as JSON");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::kClean : Exit::kBadInput;
  }
  if (fuzz_command->parsed()) return fuzz.Run(argv[0]);
  if (replay_command->parsed()) return replay.Run(argv[0]);
  if (sql_command->parsed()) return sql.Run();
  if (check->parsed()) return CheckCommand(directory);
  if (wal->parsed()) return WalCommand(directory);
  if (doctor->parsed()) return DoctorCommand(doctor_json);
  fmt::print(stderr, "A command is required.\n\n{}", app.help());
  return Exit::kBadInput;
}

}  // namespace
}  // namespace unplug::cli

int main(int argc, char** argv) {
  using unplug::cli::Exit;
  try {
    const Exit exit = unplug::cli::Run(argc, argv);
    unplug::cli::FlushStandardOutput();
    return static_cast<int>(exit);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "unplug: %s\n", error.what());
    return static_cast<int>(dynamic_cast<const unplug::cli::BadInput*>(&error) != nullptr
                                ? Exit::kBadInput
                                : Exit::kNoVerdict);
  }
}
