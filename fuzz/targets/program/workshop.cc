#include "fuzz/targets/program/workshop.h"

#include <sys/stat.h>

#include <filesystem>

namespace unplug::fuzz {

Workshop::Workshop(const Scenario& scenario, const std::string& earlier_disk)
    : scratch(scenario.user.has_value(),
              std::filesystem::path(earlier_disk).parent_path().filename()),
      workplace{scratch.path() + "/disk", scenario.user, {}},
      store(scratch.path()) {
  const char* disk = workplace.directory.c_str();
  workplace.environment = {{"UNPLUG_DIR", disk},
                           {"UNPLUG_CWD", scenario.started_in},
                           {"UNPLUG_SCENARIO_DIR", scenario.folder}};
  faults::Checked(mkdir(disk, S_IRWXU), "make", disk);
}

}  // namespace unplug::fuzz
