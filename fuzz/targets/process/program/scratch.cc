#include "fuzz/targets/process/program/scratch.h"

#include <sys/stat.h>

#include <filesystem>

namespace unplug::fuzz {

Scratch::Scratch(const Scenario& scenario, const std::string& earlier_disk)
    : scratch(scenario.user.has_value(),
              std::filesystem::path(earlier_disk).parent_path().filename()),
      exec_context{scratch.path() + "/disk", scenario.user, {}},
      store(scratch.path()) {
  const char* disk = exec_context.directory.c_str();
  exec_context.environment = {{"UNPLUG_DIR", disk},
                              {"UNPLUG_CWD", scenario.started_in},
                              {"UNPLUG_SCENARIO_DIR", scenario.dir}};
  faults::Checked(mkdir(disk, S_IRWXU), "make", disk);
}

}  // namespace unplug::fuzz
