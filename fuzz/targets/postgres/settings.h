// The settings with which PostgreSQL's servers run: drawn ones, the user's, and unplug's own.
#pragma once

#include "fuzz/search/run.h"
#include "fuzz/targets/postgres/connection.h"
#include "fuzz/targets/postgres/installation.h"

namespace unplug::fuzz::postgres {

// Each is name=value. A later one overrides an earlier one.
using ServerSettings = std::vector<std::string>;

// What a run's knobs and operations, and the user's settings, make of its cluster.
struct ClusterSetup {
  // The run has all knobs.
  ClusterSetup(const Run& run, const Installation& installation, const ServerSettings& of_user);

  ServerSettings settings;  // those that differ from run to run, and then the user's
  bool has_checksums = true;
  bool has_template = false;  // for CREATE DATABASE
  bool has_standby = false;
  bool needs_whole_pages = false;  // since the run has drawn full_page_writes=off
};

// Throws BadCase for one that is malformed, or that unplug must control.
void ValidateUserSetting(const std::string& setting);
// Returns them without data_checksums, which no server takes.
ServerSettings ForServer(ServerSettings of_user);
// Returns them after those that every server gets unless they say otherwise.
ServerSettings WithUsualSettings(const ServerSettings& settings);
// Returns the arguments of the program postgres: all those settings, and the ones that keep it
// private and its log readable.
std::vector<std::string> ArgumentsFor(const ServerSettings& settings, Node node);

// The standby's data directory, within the primary's. It is a disk of its own.
inline constexpr const char* kStandbyDirectory = "standby";
// Begins the kind of each of its processes, in the log.
inline constexpr std::string_view kStandbyPrefix = "standby ";

}  // namespace unplug::fuzz::postgres
