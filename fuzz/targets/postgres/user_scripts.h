// The user's own SQL: the script of --pg-init, the pgbench scripts, and the queries that must hold.
#pragma once

#include "fuzz/case/options.h"
#include "fuzz/targets/postgres/script_parts.h"
#include "fuzz/targets/postgres/server.h"

namespace unplug::fuzz::postgres {

// The names of the flags, and of the settings that hold their files' contents.
inline constexpr const char* kInitSetting = "pg-init";
inline constexpr const char* kWorkloadSetting = "pg-workload";  // with a zero byte between two
inline constexpr const char* kCheckSetting = "pg-check";

// Adds those settings for the flags that are given. Throws BadInput.
void ReadUserScripts(const Flags& flags, Settings& settings);

struct UserScripts {
  explicit UserScripts(const Settings& settings);

  bool has_tables() const { return !init.empty() || !workloads.empty(); }

  std::string init;
  std::vector<std::string> workloads;
  std::vector<ScriptPart> checks;
};

// Runs it with psql. Throws BadCase with PostgreSQL's message and the line.
void RunInitScript(Server& server, const std::string& script);

// The pgbench scripts under way, beside whatever else the server does. All outlive it.
class WorkloadRun {
 public:
  // Starts pgbench, if there are any scripts.
  WorkloadRun(Server& server, const std::vector<std::string>& scripts, uint64_t seed);

  // Waits for its end. If a script has failed, and neither the other clients nor an injected error
  // explain that, returns words with PostgreSQL's message and the line.
  std::optional<std::string> Await();

 private:
  std::string PlaceOf(size_t script, size_t line) const;

  Server& server_;
  const std::vector<std::string>& scripts_;
  size_t first_line_of_log_;
  std::optional<Server::Process> pgbench_;
};

}  // namespace unplug::fuzz::postgres
