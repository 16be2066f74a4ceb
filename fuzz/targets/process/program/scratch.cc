#include "fuzz/targets/process/program/scratch.h"

#include <sys/stat.h>

#include <filesystem>

namespace unplug::fuzz {
namespace {

faults::ScratchDirectory MakeDirectory(const Scenario& scenario, const std::string& earlier_disk,
                                       const std::string& within) {
  const std::string name = std::filesystem::path(earlier_disk).parent_path().filename();
  if (within.empty()) return faults::ScratchDirectory(scenario.user.has_value(), name);
  return faults::ScratchDirectory(faults::ScratchDirectory::Within{within}, name);
}

}  // namespace

Scratch::Scratch(const Scenario& scenario, const std::string& earlier_disk,
                 const std::string& within)
    : scratch(MakeDirectory(scenario, earlier_disk, within)),
      exec_context{scratch.path() + "/disk", scenario.user, {}, !scenario.disks.empty()},
      store(scratch.path()) {
  const char* disk = exec_context.directory.c_str();
  exec_context.environment = {{"UNPLUG_DIR", exec_context.working_directory()},
                              {"UNPLUG_CWD", scenario.started_in},
                              {"UNPLUG_SCENARIO_DIR", scenario.dir}};
  for (const std::string& name : scenario.disks)
    exec_context.environment[VariableOfDisk(name)] = exec_context.directory + '/' + name;
  faults::Checked(mkdir(disk, S_IRWXU), "make", disk);
}

}  // namespace unplug::fuzz
