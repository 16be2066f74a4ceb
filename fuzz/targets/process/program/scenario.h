// What to run, and how to judge what it leaves.
#pragma once

#include <csignal>
#include <functional>

#include "faults/model/fault.h"
#include "faults/model/profile.h"
#include "faults/system/command.h"
#include "faults/system/output_capture.h"
#include "fuzz/case/options.h"
#include "fuzz/search/monitor.h"
#include "fuzz/targets/process/job.h"
#include "fuzz/targets/process/program/ignore_list.h"

namespace unplug::fuzz {

struct Scenario {
  bool has_judge_command() const { return !check.empty() || !observe.empty(); }
  bool has_recovery() const { return !recover.empty() || serves_for_judge; }
  // Returns the server as a job needs it. Unless it `stops`, it is killed.
  JobServer ServerOfJob(bool stops) const {
    return {server, ready, judge_timeout(), stops ? stop_signal : 0};
  }
  Seconds judge_timeout() const { return timeout.value_or(Seconds(30)); }

  // The disk under test.
  std::string from;
  std::string not_from;  // a directory that may lie in it, and is left out
  std::string setup;
  std::string setup_client;        // runs after that, while the server does
  std::vector<std::string> disks;  // the names of further ones
  std::optional<faults::User> user;

  // With a server, the command is its client. All but `command` are for sh -c.
  std::vector<std::string> command;
  std::string server;
  std::string ready;
  int stop_signal = SIGTERM;
  faults::OutputCapture::Kind output = faults::OutputCapture::Kind::kTerminal;
  std::function<bool(const std::string& line)> is_promise = [](const std::string&) { return true; };

  bool picks_promises = false;  // so that some lines are expected to be ones

  std::string after;  // no crash comes before the first promise that matches this pattern
  std::function<bool(const std::string& line)> is_after;

  // After a crash. The start of the server is a part of recovery if it `serves_for_judge`.
  std::string recover;
  bool serves_for_judge = false;
  std::string restart;
  size_t lives = 1;
  std::optional<uint64_t> schedules;  // the most

  // With neither command, files are compared.
  std::string check;
  std::string observe;
  IgnoreList ignore;
  bool allow_loss = false;
  bool allow_partial = false;
  bool must_detect = false;
  bool is_cold = false;  // no warm starts, and no skipping

  std::optional<Seconds> timeout;

  std::string started_in;
  std::string dir;  // of its file, or else the same
};

// Two settings that no option gives: the directories of the user's start and of the scenario file.
inline constexpr const char* kStartedInSetting = "started-in";
inline constexpr const char* kScenarioDirSetting = "scenario-folder";
// In a case: where the disk under test was.
inline constexpr const char* kDiskPathSetting = "disk-path";

// Returns those of the flags, or of a case's settings, that make a scenario with these options.
Settings ScenarioSettings(const Flags& flags, const std::string& target, const OptionList& options);
// Fits a case's scenario to this machine, and returns words that list its commands. `is_run` takes
// the name of each.
std::string AdoptScenario(Settings& settings,
                          const std::function<bool(const std::string&)>& is_run);

// Returns the options that make a scenario.
OptionList ScenarioOptions();
// Returns the scenario that the settings describe, or throws BadInput.
Scenario ScenarioOf(const Settings& settings);
// Throws BadInput if the scenario's parts do not go together, or not with these faults.
void RequireWhole(const Scenario& scenario, faults::FaultSet faults);
// Whether it can be a part of a variable's name, once it is in capitals.
bool IsPlainName(std::string_view name);
inline constexpr size_t kLongestPlainName = 32;
std::string InCapitals(std::string name);
// Returns the variable that holds the path of a further disk.
std::string VariableOfDisk(const std::string& name);

}  // namespace unplug::fuzz
