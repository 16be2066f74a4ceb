// The settings of unplug run, which flags, a scenario file and a case can each give.
#pragma once

#include "fuzz/cli/arguments.h"
#include "fuzz/targets/program/investigation.h"

namespace unplug::cli {

// As the user gave them; empty for the default.
struct ProgramFlags {
  // Takes from `other` whatever is not given here.
  void FillFrom(const ProgramFlags& other);
  // Throws BadInput.
  fuzz::Investigation Plan() const;

  // A case keeps those that decide what is run and how it is judged.
  void Store(fuzz::Settings& settings) const;
  static ProgramFlags Load(const fuzz::Settings& settings);

  std::vector<std::string> command;
  std::string from;
  std::string setup;
  std::string server;
  std::string ready;
  std::string stop;
  std::string user;
  std::string promise;
  std::string output;
  std::string check;
  std::string observe;
  std::vector<std::string> ignore;
  bool allow_loss = false;
  bool allow_partial = false;
  std::string profile;
  std::string faults;
  std::string time;
  std::string max_states;
  std::string timeout;
  std::vector<std::string> accept;

  bool keep_going = false;
  bool suggest = false;
  std::string confirm;
  std::string branch;
  std::string seed;
  std::string jobs;
  std::string out;
  bool json = false;

  // No flag sets these.
  std::string started_in;
  std::string scenario_folder;
};

// Calls visit(name, member...) with the same member of each. The first is for those in a case.
template <typename Visit, typename... Flags>
void ForEachStoredFlag(const Visit& visit, Flags&... flags) {
  visit("command", flags.command...);
  visit("from", flags.from...);
  visit("setup", flags.setup...);
  visit("server", flags.server...);
  visit("ready", flags.ready...);
  visit("stop", flags.stop...);
  visit("user", flags.user...);
  visit("promise", flags.promise...);
  visit("stdout", flags.output...);
  visit("check", flags.check...);
  visit("observe", flags.observe...);
  visit("ignore", flags.ignore...);
  visit("allow-loss", flags.allow_loss...);
  visit("allow-partial", flags.allow_partial...);
  visit("fs", flags.profile...);
  visit("faults", flags.faults...);
  visit("time", flags.time...);
  visit("max-states", flags.max_states...);
  visit("timeout", flags.timeout...);
  visit("accept", flags.accept...);
}

template <typename Visit, typename... Flags>
void ForEachProgramFlag(const Visit& visit, Flags&... flags) {
  ForEachStoredFlag(visit, flags...);
  visit("keep-going", flags.keep_going...);
  visit("suggest", flags.suggest...);
  visit("confirm", flags.confirm...);
  visit("branch", flags.branch...);
  visit("seed", flags.seed...);
  visit("jobs", flags.jobs...);
  visit("out", flags.out...);
  visit("json", flags.json...);
}

// The words of a command, as a shell would need them.
std::string ShellWords(const std::vector<std::string>& words);

}  // namespace unplug::cli
