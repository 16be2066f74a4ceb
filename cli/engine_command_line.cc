#include "cli/engine_command_line.h"

#include <memory>

#include "cli/engine_commands.h"
#include "cli/serve_command.h"

namespace unplug::cli {
namespace {

void AddText(CLI::App& command, const std::string& name, const std::string& type,
             std::string& value, const std::string& purpose) {
  command.add_option(name, value, purpose)->type_name(type);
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

void RefuseEmptyValues(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->get_expected_min() > 0 && !option->check_lname("command")) RefuseEmptyValue(option);
  }
  for (CLI::App* child : command.get_subcommands({})) RefuseEmptyValues(*child);
}

// Adds the commands that only read a data directory.
void AddReadingCommands(CLI::App& engine, std::function<Exit()>& chosen) {
  const auto add_operand = [](CLI::App* command, const char* name, std::string& value,
                              const char* purpose) {
    command->add_option(name, value, purpose)->type_name("")->required();
  };
  const auto directory = std::make_shared<std::string>();
  CLI::App* check =
      AddCommand(engine, "check", "Recover a copy in memory and check it; changes nothing",
                 "unplug engine check db");
  add_operand(check, "DIR", *directory, "The data directory");
  SetChosen(*check, chosen, [directory] { return CheckCommand(*directory); });

  CLI::App* wal = AddCommand(engine, "wal", "Print the records of the log", "unplug engine wal db");
  add_operand(wal, "DIR", *directory, "The data directory");
  SetChosen(*wal, chosen, [directory] { return WalCommand(*directory); });

  const auto destination = std::make_shared<std::string>();
  CLI::App* salvage =
      AddCommand(engine, "salvage", "Copy what can still be read into a new directory",
                 "unplug engine salvage db rescued");
  add_operand(salvage, "DIR", *directory, "The damaged directory; it is not changed");
  add_operand(salvage, "NEW", *destination, "Where the copy goes");
  SetChosen(*salvage, chosen,
            [directory, destination] { return SalvageCommand(*directory, *destination); });
}

}  // namespace

void AddEngineCommands(CLI::App& app, std::function<Exit()>& chosen) {
  CLI::App* engine = AddCommand(app, "engine", "Use the engine on a real disk",
                                "unplug engine sql db -c 'select count(*) from t'");
  const auto sql = std::make_shared<SqlCommand>();
  CLI::App* sql_command = AddSql(*engine, *sql);
  AddSettings(*sql_command, sql->settings);
  SetChosen(*sql_command, chosen, [sql] { return sql->Run(); });
  const auto serve = std::make_shared<ServeCommand>();
  SetChosen(*AddServe(*engine, *serve), chosen, [serve] { return serve->Run(); });
  AddReadingCommands(*engine, chosen);
  RefuseEmptyValues(*engine);
}

}  // namespace unplug::cli
