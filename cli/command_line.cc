// The command line: which words there are. What they do is in the files beside this one.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/doctor.h"
#include "cli/engine_command_line.h"
#include "cli/self_description.h"
#include "cli/streams.h"
#include "cli/subcommand.h"

namespace unplug::cli {
namespace {

// Gives the command a flag for each option that it does not have yet.
void AddOptions(CLI::App& command, const fuzz::OptionList& options, fuzz::Flags& flags) {
  for (const fuzz::Option& option : options) {
    if (option.Has(fuzz::Option::kNoFlag) ||
        command.get_option_no_throw("--" + option.name) != nullptr)
      continue;
    const std::string names = (option.name == "output" ? "-o,--" : "--") + option.name;
    const auto set = [&flags, name = option.name](const std::string& value) {
      flags[name] = value;
    };
    if (option.type == fuzz::Option::Type::kSwitch) {
      command.add_flag_callback(names, [set] { set(fuzz::kSwitchedOn); }, option.help);
      continue;
    }
    const auto set_items = [set](const std::vector<std::string>& items) {
      set(ValueOfItems(fuzz::Option::Type::kList, items));
    };
    CLI::Option* flag =
        option.type == fuzz::Option::Type::kList
            ? command.add_option_function<std::vector<std::string>>(names, set_items, option.help)
                  ->allow_extra_args(false)
            : command.add_option_function<std::string>(names, set, option.help);
    flag->type_name(option.value_name);
    if (!option.Has(fuzz::Option::kMayBeEmpty)) RefuseEmptyValue(flag);
  }
}

using TestingCommand = Exit (*)(const Invocation&);

// Gives the command its options, and has it leave its work in `chosen` if the words name it.
void SetWork(CLI::App& command, TestingCommand run, const fuzz::OptionList& options,
             Invocation& invocation, std::function<Exit()>& chosen) {
  AddOptions(command, options, invocation.flags);
  SetChosen(command, chosen, [&, run, options] {
    // A campaign may get the rest of its flags from elsewhere.
    if (run != RunCommand && run != FuzzCommand) RefuseConflicts(options, invocation.flags);
    return run(invocation);
  });
}

// Returns the targets' options that replay and shrink take in place of a case's own.
fuzz::OptionList OverridingOptions(const TargetList& targets) {
  fuzz::OptionList options;
  for (const fuzz::TargetKind& kind : targets) {
    std::ranges::copy_if(kind.options, std::back_inserter(options), [](const fuzz::Option& option) {
      return option.Has(fuzz::Option::kOverridesCase);
    });
  }
  return options;
}

// Adds the commands that test a target. The one that the words name leaves its work in `chosen`.
struct TestingCommands {
  void Add(const std::string& name, TestingCommand run, const fuzz::OptionList& options,
           const std::string& purpose, const std::string& example) {
    latest = AddCommand(app, name, purpose, example);
    SetWork(*latest, run, options, invocation, chosen);
  }
  // These two change the command that was added last.
  CLI::Option* AddOperands(const std::string& name, const std::string& purpose) const {
    CLI::Option* words = latest->add_option(name, invocation.operands, purpose)->type_name("");
    RefuseEmptyValue(words);
    return words;
  }
  void DescribeTime(const std::string& words) const {
    latest->get_option("--time")->description(words);
  }

  CLI::App& app;
  Invocation& invocation;
  std::function<Exit()>& chosen;
  CLI::App* latest = nullptr;
};

void AddSearchCommands(TestingCommands& commands) {
  Invocation& invocation = commands.invocation;
  fuzz::OptionList of_fuzz;
  std::vector<std::string> names;
  for (const fuzz::TargetKind& kind : invocation.targets) {
    if (IsProgram(kind)) {
      commands.Add("run", RunCommand, CampaignOptionsFor(kind),
                   "Crash-test any program: unplug run [OPTIONS] -- COMMAND [ARG]...",
                   "unplug run --setup 'seq 20000 > f' -- gzip f");
      commands.AddOperands("SCENARIO", "A TOML file with these settings; flags override it");
      commands.DescribeTime(
          "How long to search; exit 3 if that is short of the floor (default: 60s, or until the "
          "floor)");
      continue;
    }
    if (!HasScenario(kind)) names.push_back(kind.name);
    std::ranges::copy(CampaignOptionsFor(kind), std::back_inserter(of_fuzz));
  }
  commands.Add(
      "fuzz", FuzzCommand, of_fuzz,
      "Crash-test a store behind a driver, PostgreSQL, or the built-in engine",
      "unplug fuzz --time 10m --faults lose,tear --fs ext4\n  unplug fuzz --target postgres "
      "--pg-set full_page_writes=off\n  unplug fuzz my-store/scenario.toml");
  commands.AddOperands("SCENARIO", "A TOML file that names a driver; flags override it")
      ->expected(0, 1);
  commands.latest->get_option("--target")
      ->type_name(fmt::format("{}", fmt::join(names, "|")))
      ->description("What to test (default: " + names.at(0) + ")");

  commands.Add("init", InitCommand, {}, "Write a driver and a scenario to start from",
               "unplug init python my-store");
  commands
      .AddOperands("LANGUAGE-AND-DIR", "python, node or cpp; and the directory for the two files")
      ->required()
      ->expected(2);
}

void AddPowerSwitchCommands(TestingCommands& commands) {
  const auto describe = [&](const std::string& flag, const std::string& words) {
    commands.latest->get_option(flag)->description(words);
  };
  commands.Add("exec", ExecCommand, CommonOptions("dir fs faults seed keep out"),
               "Turn each kill -9 of a test suite into a power loss: unplug exec [OPTIONS] -- "
               "COMMAND [ARG]...",
               "unplug exec --dir build/test-data -- make check\n\nIt exits as the command does, "
               "or with 125 if unplug fails.");
  commands.AddOperands("COMMAND", "It follows --");
  describe("--fs", "File system rules: posix, ext4, ext4-writeback, xfs or btrfs (default: posix)");
  describe("--faults",
           "Faults to use, of lose, tear, truncate and garbage (default: the first three)");

  commands.Add("cut", CutCommand, CommonOptions("keep seed json"),
               "Cut the power of the processes that write below a directory of unplug exec",
               "unplug cut data/node1");
  commands.AddOperands("DIR", "A directory at or below a --dir of unplug exec")
      ->required()
      ->expected(1);
  describe("--keep", "How much unsynced work outlives it (default: as for unplug exec)");
  describe("--seed", "A number, or any word (default: the next choice of unplug exec)");

  commands.Add("unsynced", UnsyncedCommand, CommonOptions("json"),
               "List what unplug cut could take now, with stacks", "unplug unsynced data/node1");
  commands.AddOperands("DIR", "A directory at or below a --dir of unplug exec")
      ->required()
      ->expected(1);
}

// Adds the commands for cases, reports and the engine's safeguards.
void AddFurtherCommands(TestingCommands& commands) {
  Invocation& invocation = commands.invocation;
  const fuzz::OptionList of_case = OverridingOptions(invocation.targets);
  fuzz::OptionList of_replay =
      CommonOptions("trace rerun save-state stop-at accept json verbose faults fs");
  std::ranges::copy_if(
      invocation.targets[0].options, std::back_inserter(of_replay),
      [](const fuzz::Option& option) { return !option.Has(fuzz::Option::kNotForReplay); });
  commands.Add("replay", ReplayCommand, of_replay, "Perform a run again; exit 1 if it still fails",
               "unplug replay corpus/museum/torn-page-read.case --trace");
  AddOptions(*commands.latest, of_case, invocation.flags);
  commands.AddOperands("SEED|CASE", "A case file, or the seed of a run")->required();

  commands.Add("shrink", ShrinkCommand, CommonOptions("output time confirm json"),
               "Make a failing case smaller", "unplug shrink big.case -o small.case");
  AddOptions(*commands.latest, of_case, invocation.flags);
  commands.AddOperands("CASE", "The case file")->required()->expected(1);
  commands.DescribeTime("How long to try at most (default: 60s)");

  commands.Add("bundle", BundleCommand, CommonOptions("output"),
               "Pack a case into a bug report that needs no unplug",
               "unplug bundle lost.case -o report.tar.gz");
  AddOptions(*commands.latest, of_case, invocation.flags);
  commands.AddOperands("CASE", "The case file")->required()->expected(1);

  commands.Add("report", ReportCommand, CommonOptions("out accept json verbose"),
               "Merge the shards of a campaign into one report",
               "unplug report shard-1 shard-2 --out merged");
  commands.AddOperands("DIR", "The --out directory of each shard")->required();

  commands.Add("bugs", BugsCommand, CommonOptions("hunt guided time runs seed jobs out json"),
               "List the planted bugs, or hunt them",
               "unplug bugs --hunt torn-page-read fsync-retried");
  commands.AddOperands("NAME", "Only these (default: all)");
  commands.DescribeTime("How long to search for each (default: 60s)");

  commands.Add("audit", AuditCommand, CommonOptions("time runs seed jobs out json"),
               "Leave out each fsync of the engine in turn, and say which are needed",
               "unplug audit --time 2m");
  commands.DescribeTime("How long to search in all (default: 10m)");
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

// Adds `unplug doctor` and `unplug describe`. The one that the words name leaves its work in
// `chosen`.
void AddCommandsAboutUnplug(CLI::App& app, std::function<Exit()>& chosen) {
  const auto json = std::make_shared<bool>();
  CLI::App* doctor = AddCommand(
      app, "doctor", "Say what works on this machine, and how to fix the rest", "unplug doctor");
  doctor->add_flag("--json", *json, "Print the checks as JSON");
  SetChosen(*doctor, chosen, [json] { return DoctorCommand(*json); });

  const auto form = std::make_shared<std::string>();
  CLI::App* describe =
      AddCommand(app, "describe", "Print the manual page, or the completions for a shell",
                 "source <(unplug describe bash)");
  describe->add_option("man|bash|zsh", *form, "Which of them")->type_name("")->required();
  SetChosen(*describe, chosen, [&app, form] {
    fmt::print("{}", Describe(FactsOf(app), *form));
    return Exit::kClean;
  });
}

bool IsExec(int argc, char** argv) { return argc > 1 && std::string_view(argv[1]) == "exec"; }

Exit Run(int argc, char** argv, const TargetList& targets) {
  CLI::App app("If the power fails at the worst moment, is the data still there?", "unplug");
  app.footer(
      "Example:\n  unplug run --setup 'seq 20000 > f' -- gzip f\n  unplug fuzz --time 60s\n\nExit "
      "codes: 0 nothing found, 1 a finding, 2 bad input, 3 no verdict, 130 interrupted");
  app.set_version_flag("--version", "unplug " UNPLUG_VERSION);
  app.require_subcommand(0, 1);
  Invocation invocation{targets, {argv, argv + argc}};
  std::function<Exit()> chosen;
  TestingCommands commands{app, invocation, chosen};
  AddSearchCommands(commands);
  AddPowerSwitchCommands(commands);
  AddFurtherCommands(commands);
  AddEngineCommands(app, chosen);
  AddCommandsAboutUnplug(app, chosen);

  // The words of the command under test are not ours to read.
  const std::vector<std::string>& words = invocation.words;
  const auto ours_end = argc > 1 && (words[1] == "run" || IsExec(argc, argv))
                            ? std::ranges::find(words, "--")
                            : words.end();
  if (ours_end != words.end())
    invocation.flags["command"] =
        ValueOfItems(fuzz::Option::Type::kWords, {ours_end + 1, words.end()});
  try {
    app.parse(static_cast<int>(ours_end - words.begin()), argv);
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return Exit::kClean;
    return IsExec(argc, argv) ? Exit::kExecFailed : Exit::kBadInput;
  }
  if (chosen) return chosen();
  fmt::print(stderr, "A command is required.\n\n{}", app.help());
  return Exit::kBadInput;
}

}  // namespace

int Main(int argc, char** argv, const TargetList& targets) try {
  ReserveStandardStreams();
  const Exit exit = Run(argc, argv, targets);
  FlushStandardOutput();
  return static_cast<int>(exit);
} catch (const fuzz::Interruption&) {
  return static_cast<int>(Exit::kInterrupted);
} catch (const std::exception& error) {
  std::fprintf(stderr, "unplug: %s\n", error.what());
  if (IsExec(argc, argv)) return static_cast<int>(Exit::kExecFailed);
  return static_cast<int>(dynamic_cast<const BadInput*>(&error) != nullptr ? Exit::kBadInput
                                                                           : Exit::kNoVerdict);
}

}  // namespace unplug::cli
